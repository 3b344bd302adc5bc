"""Compares generators as paraphrasers, on data that none was trained on.

    python benchmarks/generators.py PAIRS TEXTS GENERATOR_FOLDER...

Prints the loss a token on PAIRS, and the share of samples for TEXTS that are usable: distinct,
passing the rules, and entailed both ways according to a model that the pipeline does not use.
"""

import sys
from pathlib import Path
from random import Random

import torch
from sentence_transformers import CrossEncoder

from components.files.reading import read_table
from components.methods.reword import SAMPLING
from components.models.encoder import Encoder
from components.models.folder import read_config
from components.models.generator import Generator, merged
from components.models.precision import Hardware
from components.models.vocabulary import Vocabulary, padded
from components.protocols import Request
from components.text.masking import mask
from components.text.prompts import paraphrase_prompt
from components.text.rules import paraphrase_fault
from components.text.spans import find_spans
from components.training.corpus import Corpus
from components.training.lessons import draw_lessons

IGNORED, TEXTS, SAMPLES = -100, 100, 6


@torch.no_grad()
def loss(folder: Path, lessons) -> float:
    config, hardware = read_config(folder, "generator"), Hardware.choose("cpu")
    vocabulary, encoder = Vocabulary(config["base_model"]), Encoder(config["encoder"], hardware)
    model = hardware.prepare(merged(folder).eval())
    total = tokens = 0
    for prompt, source, targets in lessons:
        vector = encoder.encode([source])[0].vector[None]
        states, _ = model.memory(padded(vocabulary.encode([prompt])), vector)
        labels = padded(vocabulary.encode(targets), IGNORED)
        count = int((labels != IGNORED).sum())
        found = model.t5(encoder_outputs=(states.expand(len(labels), -1, -1),), labels=labels)
        total, tokens = total + count * found.loss.item(), tokens + count
    return total / tokens


def usable_share(folder: Path, texts: list[str]) -> float:
    hardware = Hardware.choose("cpu")
    encoded = Encoder(read_config(folder, "generator")["encoder"], hardware).encode(texts)
    sources = [mask(text, find_spans(text)) for text in texts]
    requests = [
        Request(paraphrase_prompt(source), each.vector, SAMPLES, source.text)
        for source, each in zip(sources, encoded, strict=True)
    ]
    answers = Generator.load(folder, hardware).generate(requests, SAMPLING, seed=0)
    pairs = [
        (text, source.restore(answer))
        for text, source, some in zip(texts, sources, answers, strict=True)
        for answer in dict.fromkeys(some)
        if not paraphrase_fault(source, answer)
    ]
    judge = CrossEncoder("cross-encoder/nli-deberta-v3-xsmall")
    entailment = judge.config.label2id["entailment"]
    for _ in range(2):
        found = judge.predict(pairs).argmax(1)
        pairs = [pair[::-1] for pair, said in zip(pairs, found, strict=True) if said == entailment]
    return len(pairs) / (SAMPLES * len(texts))


if __name__ == "__main__":
    pairs, rows = (Corpus.of(read_table(Path(name))) for name in sys.argv[1:3])
    drawn = draw_lessons([pairs], 600, Random(0))
    paraphrases = [lesson for lesson in drawn if lesson.prompt.startswith("Paraphrase")]
    texts = Random(0).sample([text for text in rows.sentences if len(text) < 80], TEXTS)
    for folder in map(Path, sys.argv[3:]):
        print(f"{folder}: {usable_share(folder, texts):.1%} usable", end=", ", flush=True)
        print(f"loss {loss(folder, paraphrases):.3f}")
