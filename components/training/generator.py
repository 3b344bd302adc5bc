"""Teaches a LoRA adapter and the embedding's projection."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn

from components.batching import like_lengths
from components.errors import InputError
from components.models.checkpoint import Checkpoint
from components.models.encoder import Encoder
from components.models.hub import download
from components.models.precision import Hardware
from components.models.t5 import ControlledT5
from components.models.vocabulary import PAD, UNKNOWN, Vocabulary, padded
from components.training.corpus import Corpus
from components.training.course import Answer, Course
from components.training.lessons import Lesson, draw_lessons
from components.training.origin import Origin
from components.training.projection import fitted_projection

RANK, SCALE = 16, 2
# Gradients stop short of the encoder and of the decoder's first third, which saves a third of
# the time on a CPU.
FROZEN_SHARE = 1 / 3
LEARNING_RATE, FURTHER_RATE, FULL_RATE = 1e-3, 5e-4, 2e-4
EMBEDDING_DROPOUT = 0.1
BATCH_TOKENS, PROMPT_STEP = 620, 8


class Packed(NamedTuple):
    """A lesson in tokens, with its answers end to end in one row."""

    prompt: list[int]
    embedded: str
    targets: list[list[int]]


class GeneratorLearner(nn.Module):
    def __init__(self, config: dict[str, Any], hardware: Hardware) -> None:
        super().__init__()
        self.device = hardware.device
        self.encoder = Encoder(config["encoder"], hardware)
        model = ControlledT5(config["base_model"], self.encoder.width)
        if config.get("full"):
            model.requires_grad_(True)
        else:
            add_adapter(model, config["scale"])
        self.model = hardware.prepare(model)

    def forward(self, group: list[Packed]) -> Answer:
        def rows(tokens: Any, fill: int = PAD) -> Tensor:
            joined = [
                [token for i, target in enumerate(lesson.targets) for token in tokens(i, target)]
                for lesson in group
            ]
            return padded(joined, fill).to(self.device)

        labels = rows(lambda _, target: target)
        inputs = rows(lambda _, target: [PAD, *target[:-1]])
        answer = rows(lambda i, target: [i] * len(target), fill=-1)
        # T5's positions are relative, so answers in one row need only be hidden from each other.
        visible = (answer[:, :, None] == answer[:, None, :]).tril()

        dropout = EMBEDDING_DROPOUT if self.training else 0.0
        seed = int(torch.randint(2**31, ()))
        embeddings = self.encoder.disturb([lesson.embedded for lesson in group], dropout, seed)
        prompts = padded([lesson.prompt for lesson in group])
        memory, present = self.model.memory(prompts.to(self.device), embeddings.to(self.device))
        states = self.model.t5.decoder(
            input_ids=inputs,
            attention_mask=torch.where(visible, 0.0, -torch.inf)[:, None],
            encoder_hidden_states=memory,
            encoder_attention_mask=present,
            use_cache=False,
        ).last_hidden_state
        logits = self.model.logits(states[answer >= 0])
        loss = nn.functional.cross_entropy(logits, wanted := labels[answer >= 0])
        examples = sum(len(lesson.targets) for lesson in group)
        return Answer(loss, examples, (logits.argmax(1) == wanted).float().mean())


def add_adapter(model: ControlledT5, scale: float) -> None:
    blocks = model.t5.decoder.block
    first = max(round(len(blocks) * FROZEN_SHARE), 1)
    layers = "|".join(map(str, range(first, len(blocks))))
    adapted = rf"decoder\.block\.({layers})\..*\.(q|k|v|o|wi|wi_0|wi_1|wo)"
    lora = LoraConfig(r=RANK, lora_alpha=RANK * scale, target_modules=adapted)
    inject_adapter_in_model(lora, model.t5)
    blocks[first - 1].register_forward_hook(lambda _, __, out: (out[0].detach(), *out[1:]))


def generator_course(
    corpora: Sequence[Corpus], origin: Origin, examples: int | None, seed: int, full: bool = False
) -> Course:
    base_model, encoder, start = origin
    full = full or bool(start and start.config.get("full"))
    random, vocabulary = Random(seed), Vocabulary(base_model)
    examples = examples or min(2 * sum(map(len, corpora)), 100_000)
    download([base_model, encoder])
    parts = [corpus.split() for corpus in corpora]
    held_out = min(400, max(examples // 20, 8))
    training = draw_lessons([part[0] for part in parts], examples, random)
    validation = draw_lessons([part[1] for part in parts], held_out, random)
    if not training:
        raise InputError(
            "The training files hold no usable text; give rows of up to 300 characters."
        )
    if start:
        weights = Checkpoint.of(start).merged() if full else start.weights()
    elif any(corpus.pairs or corpus.classes for corpus in corpora):
        weights = {}  # so loud an embedding made `paraphrase` and `invent` worse
    else:
        texts = [lesson.embedded for lesson in training]
        weights = {"projection.weight": fitted_projection(texts, base_model, encoder)}
    return Course(
        kind="generator",
        config={"base_model": base_model, "encoder": encoder, "scale": SCALE, "full": full},
        learner=GeneratorLearner,
        batches=batches(training, vocabulary, random),
        validation=batches(validation, vocabulary, random),
        learning_rate=FULL_RATE if full else FURTHER_RATE if start else LEARNING_RATE,
        start=weights,
    )


def batches(
    lessons: Sequence[Lesson], vocabulary: Vocabulary, random: Random
) -> list[list[Packed]]:
    """Batches with little padding and of equal cost, so that no worker waits for another."""
    by_prompt: dict[int, list[Packed]] = defaultdict(list)
    for lesson in lessons:
        prompt, *targets = vocabulary.encode([lesson.prompt, *lesson.targets])
        if spelt := [target for target in targets if UNKNOWN not in target]:
            by_prompt[len(prompt) // PROMPT_STEP].append(Packed(prompt, lesson.embedded, spelt))
    found = []
    for steps, packed in by_prompt.items():
        # A prompt token, which needs no backward pass, costs half as much as an answer's.
        costs = [sum(map(len, each.targets)) + (steps + 2) * PROMPT_STEP // 2 for each in packed]
        found += [[packed[i] for i in batch] for batch in like_lengths(costs, BATCH_TOKENS)]
    random.shuffle(found)
    return found
