"""Compares generators as paraphrasers, on data that none was trained on.

    python benchmarks/generators.py PAIRS TEXTS GENERATOR_FOLDER...

Prints the loss a token on PAIRS, and the share of samples for TEXTS that are usable: distinct,
passing the rules, and entailed both ways according to a model that the pipeline does not use.
"""

import sys
from pathlib import Path
from random import Random

import torch
from entailment import Teacher

from components.files.reading import read_table
from components.loading import Loader
from components.methods.reword import SAMPLING
from components.models.checkpoint import Checkpoint
from components.models.decoder import Prompt
from components.models.encoder import Encoder
from components.models.folder import Trained
from components.models.generator import Generator
from components.models.precision import Hardware
from components.protocols import Request
from components.settings import ModelChoice
from components.text.masking import mask
from components.text.prompts import paraphrase_prompt
from components.text.rules import paraphrase_fault
from components.text.spans import find_spans
from components.training.corpus import Corpus
from components.training.lessons import draw_lessons

TEXTS, SAMPLES = 150, 6
CPU, FP32 = Hardware.choose("cpu"), Hardware(torch.device("cpu"), "fp32")


@torch.no_grad()
def loss(folder: Path, lessons, hardware: Hardware) -> float:
    """Through the decode loop itself, which is made to say each answer."""
    trained = Trained.read(folder, "generator")
    generator, losses = Generator(Checkpoint.of(trained), hardware), []
    encode = generator.vocabulary.encode
    sources = Encoder(trained.config["encoder"], CPU).encode([each.embedded for each in lessons])
    answers = [tokens for each in lessons for tokens in encode(each.targets)]
    prompts = [
        Prompt(*encode([each.prompt]), source.vector, len(each.targets), max(map(len, answers)))
        for each, source in zip(lessons, sources, strict=True)
    ]

    def dictate(logits, row, _):
        step = len(losses)
        tokens = torch.tensor([answer[step] for answer in answers if len(answer) > step])
        losses.append(-logits.log_softmax(1)[row, tokens])
        return tokens

    generator.decoder(prompts, dictate)
    return torch.cat(losses).mean().item()


def usable_share(folder: Path, texts: list[str]) -> float:
    models = Loader(ModelChoice.of(folder))
    encoded = models.named_encoder(models.choice.generator.config["encoder"]).encode(texts)
    sources = [mask(text, find_spans(text)) for text in texts]
    requests = [
        Request(paraphrase_prompt(source), each.vector, SAMPLES, source.text, SAMPLING)
        for source, each in zip(sources, encoded, strict=True)
    ]
    answers = models.generator.generate(requests, seed=0)
    pairs = [
        (text, source.restore(answer))
        for text, source, some in zip(texts, sources, answers, strict=True)
        for answer in dict.fromkeys(some)
        if not paraphrase_fault(source, answer)
    ]
    return sum(chance > 0.5 for chance in Teacher().same_meaning(pairs)) / (SAMPLES * len(texts))


if __name__ == "__main__":
    pairs, rows = (Corpus.of(read_table(Path(name))) for name in sys.argv[1:3])
    drawn = draw_lessons([pairs], 600, Random(0))
    paraphrases = [lesson for lesson in drawn if lesson.prompt.startswith("Paraphrase")]
    texts = Random(0).sample([text for text in rows.sentences if len(text) < 80], TEXTS)
    for folder in map(Path, sys.argv[3:]):
        print(f"{folder}: {usable_share(folder, texts):.1%} usable", end=", ", flush=True)
        print(*(f"{h.precision} loss {loss(folder, paraphrases, h):.3f}" for h in (CPU, FP32)))
