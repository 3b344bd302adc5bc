"""Output tokens a second: our decode loop beside `transformers.generate`, on one thread.

    python benchmarks/decoding.py TEXTS [--prompts 32]

Both run the shipped generator's merged weights on the same prompts, with 8 samples each and
top-k 10. `generate` gets the same embeddings and length limit, and each batch size is tried.
"""

import time
from argparse import ArgumentParser
from pathlib import Path
from random import Random

import torch
from transformers.modeling_outputs import BaseModelOutput

from components.files.reading import read_table
from components.files.table import Columns
from components.models.encoder import Encoder
from components.models.generator import Generator, Request, Sampling, merged, token_limit
from components.models.precision import Hardware
from components.models.vocabulary import PAD, padded
from components.settings import ModelChoice
from components.text.masking import mask
from components.text.prompts import paraphrase_prompt
from components.text.spans import find_spans

SAMPLES, TOP_K = 8, 10
BATCH_SIZES = (4, 16)


@torch.inference_mode()
def with_transformers(model, vocabulary, requests, batch_size):
    requests = sorted(requests, key=lambda request: len(vocabulary.encode([request.prompt])[0]))
    tokens = 0
    for start in range(0, len(requests), batch_size):
        prompts, embeddings, _, likes = zip(*requests[start : start + batch_size], strict=True)
        states, present = model.memory(padded(vocabulary.encode(prompts)), torch.stack(embeddings))
        answers = model.t5.generate(
            encoder_outputs=BaseModelOutput(states),
            attention_mask=present,
            do_sample=True,
            top_k=TOP_K,
            num_return_sequences=SAMPLES,
            max_new_tokens=token_limit(max(map(len, vocabulary.encode(likes)))),
        )
        tokens += int((answers != PAD).sum())
    return tokens


def with_ours(generator, requests):
    answers = generator.sample_tokens(requests, Sampling(top_k=TOP_K, top_p=1.0), seed=0)
    return sum(len(tokens) for samples in answers for tokens in samples)


def report(name, run, *arguments):
    started = time.perf_counter()
    tokens = run(*arguments)
    print(f"{name}: {tokens / (time.perf_counter() - started):.0f} tokens/s ({tokens})", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--prompts", type=int, default=32)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)

    table, choice, hardware = read_table(arguments.texts), ModelChoice.of(), Hardware.choose("cpu")
    columns = Columns.of(table, labels=False)
    texts = Random(0).sample([columns.read(row)[0] for row in table.rows()], arguments.prompts)
    requests = [
        Request(paraphrase_prompt(mask(e.text, find_spans(e.text))), e.vector, SAMPLES, e.text)
        for e in Encoder(choice.encoders()[0], hardware).encode(texts)
    ]
    generator = Generator.load(choice.generator, hardware)
    with_ours(generator, requests[:2])
    report(f"rayphrase, {hardware.precision}", with_ours, generator, requests)

    rival = (merged(choice.generator).eval(), generator.vocabulary)
    with_transformers(*rival, requests[:1], 1)
    for size in BATCH_SIZES:
        report(
            f"transformers, fp32, {size} prompts a batch", with_transformers, *rival, requests, size
        )


if __name__ == "__main__":
    main()
