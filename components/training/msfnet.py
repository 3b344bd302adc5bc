"""Sets out MSF-Net's training."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import torch
from pandas import DataFrame
from torch import Tensor, nn

from components.batching import groups, like_lengths
from components.errors import InputError
from components.models.encoder import Encoder
from components.models.folder import Trained
from components.models.matcher import sentence, word_ids
from components.models.msfnet import PUBLISHED, MSFNet, Sentence, Shape
from components.models.precision import Hardware
from components.protocols import Encoded, vectors_of
from components.training.corpus import Corpus
from components.training.course import Answer, Course
from components.training.judgements import Judgement, draw_judgements
from components.training.lexicon import Lexicon, read_glove

BATCH_TOKENS, ENCODE_AT_ONCE, SMOOTHING = 500, 2000, 0.04
LEARNING_RATE, FURTHER_RATE = 1.5e-3, 7e-4


@dataclass(frozen=True)
class Design:
    """How a new network differs from the shipped one."""

    static: bool = False
    published: bool = False
    glove: Path | None = None
    without: str | None = None  # "topic" or "attention"

    def first_weights(
        self, lexicon: Lexicon, encoder: Encoder, glove: DataFrame | None
    ) -> tuple[dict[str, Any], dict[str, Tensor]]:
        static = self.static or self.published or glove is not None
        table = {"table.weight": lexicon.vectors(glove)} if static else {}
        width = table["table.weight"].shape[1] if static else encoder.width
        shape = replace(
            Shape(len(lexicon.words) + 1, width, static, **PUBLISHED if self.published else {}),
            topic_module=self.without != "topic",
            attention_module=self.without != "attention",
        )
        config = {"encoder": None if static else encoder.name, "shape": asdict(shape)}
        weights = {"word_topics": lexicon.topics(shape.topics)} | table
        return config | {"words": " ".join(lexicon.words)}, weights


class MatcherLearner(nn.Module):
    def __init__(
        self,
        sentences: dict[str, tuple[Any, ...]],
        config: dict[str, Any],
        hardware: Hardware,
    ) -> None:
        super().__init__()
        self.sentences = sentences
        self.model = MSFNet(Shape(**config["shape"])).to(hardware.device)

    def forward(self, batch: list[Judgement]) -> Answer:
        first, second, questions, same = zip(*batch, strict=True)
        logits = self.model([*map(self.sentence, first)], [*map(self.sentence, second)])
        answers = logits[range(len(batch)), list(questions)]
        wanted = answers.new_tensor(same) * (1 - SMOOTHING) + SMOOTHING / 2
        loss = nn.functional.binary_cross_entropy_with_logits(answers, wanted)
        return Answer(loss, len(batch), ((answers > 0) == (wanted > 0.5)).float().mean())

    def sentence(self, text: str) -> Sentence:
        ids, states = self.sentences[text]
        return Sentence(torch.tensor(ids), None if states is None else torch.tensor(states))


def msfnet_course(
    corpora: Sequence[Corpus],
    encoder: Encoder,
    design: Design,
    texts: int,
    seed: int,
    start: Trained | None = None,
    epochs: int = 3,
    advance: Callable[[float], None] = lambda share: None,
) -> Course:
    random, glove = Random(seed), read_glove(design.glove) if design.glove else None
    encoded: dict[str, Encoded] = {}

    def embed(wanted: Sequence[str]) -> Tensor:
        new = [text for text in dict.fromkeys(wanted) if text not in encoded]
        encoded.update(zip(new, encoder.encode(new), strict=True))
        return vectors_of([encoded[text] for text in wanted])

    parts = [corpus.split() for corpus in corpora]
    training = draw_judgements([part[0] for part in parts], texts, embed, random)
    validation = draw_judgements([part[1] for part in parts], texts // 20, embed, random)
    if len({judgement.same for judgement in training}) < 2:
        raise InputError(
            "MSF-Net needs pairs (columns a and b) of which some are paraphrases, "
            "or rows of two classes or more."
        )
    used = list(dict.fromkeys(text for each in training + validation for text in each[:2]))
    if start:
        config = {name: start.config[name] for name in ("encoder", "shape", "words")}
        weights = start.weights()
    else:
        lexicon = Lexicon(list(dict.fromkeys(t for each in training for t in each[:2])), seed)
        config, weights = design.first_weights(lexicon, encoder, glove)
    ids, static = word_ids(config["words"]), config["shape"]["static"]
    for number, some in enumerate(groups([] if static else used, ENCODE_AT_ONCE)):
        advance(number * ENCODE_AT_ONCE / len(used))
        embed(some)
    read = {text: sentence(text, None if static else encoded[text].states, ids) for text in used}
    # As NumPy arrays, the states reach every worker of a machine without being copied.
    sentences = {
        text: (words.tolist(), None if states is None else states.numpy())
        for text, (words, states) in read.items()
    }

    def batches(judgements: list[Judgement]) -> list[list[Judgement]]:
        mixed = random.sample(judgements, len(judgements))
        lengths = [max(len(read[text].tokens) for text in each[:2]) for each in mixed]
        found = [[mixed[i] for i in batch] for batch in like_lengths(lengths, BATCH_TOKENS)]
        return random.sample(found, len(found))

    passes = (resampled(training, random) if design.published else training for _ in range(epochs))
    return Course(
        kind="msfnet",
        config=config,
        learner=partial(MatcherLearner, sentences),
        batches=[batch for judgements in passes for batch in batches(judgements)],
        validation=batches(validation),
        learning_rate=FURTHER_RATE if start else LEARNING_RATE,
        start=weights,
    )


def resampled(judgements: list[Judgement], random: Random) -> list[Judgement]:
    """As many of each answer as there are of the rarest."""
    classes = defaultdict(list)
    for each in judgements:
        classes[each.same].append(each)
    rarest = min(map(len, classes.values()))
    return [each for some in classes.values() for each in random.sample(some, rarest)]
