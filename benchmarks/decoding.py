"""Output tokens a second: our decode loop beside CTranslate2 and `transformers.generate`.

    python benchmarks/decoding.py TEXTS... [--samples 1 8 32] [--total 256] [--device cuda]

Every engine gets the shipped generator's merged weights, the same prompts, top-k 10 and one
thread, in a process of its own. Rivals are tried at each batch size, and their best is shown.
CTranslate2 cannot take MCPG's embedding, so it runs without.
"""

import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from components.batching import groups
from components.models.checkpoint import Checkpoint
from components.models.folder import Trained
from components.models.generator import Generator, token_limit
from components.models.precision import Hardware
from components.models.t5 import ControlledT5
from components.models.vocabulary import PAD, Vocabulary, padded
from components.protocols import Request, Sampling

SAMPLING = Sampling(top_k=10, top_p=1.0)


def ours(weights, device, folder):
    generator = Generator(weights, Hardware.choose(device))
    return lambda requests, _: sum(
        len(tokens) for samples in generator.sample_tokens(requests, 0) for tokens in samples
    )


def in_batches(weights, run):
    vocabulary = Vocabulary(weights.base_model)

    def run_all(requests, rows):
        requests = sorted(requests, key=lambda request: len(vocabulary.encode([request.like])[0]))
        return sum(
            run(
                some,
                vocabulary.encode([request.prompt for request in some]),
                token_limit(len(vocabulary.encode([some[-1].like])[0])),
            )
            for some in groups(requests, max(rows // requests[0].samples, 1))
        )

    return run_all


def transformers_fp32(weights, device, folder, dtype=torch.float32):
    model = ControlledT5.of(weights).to(device, dtype)

    @torch.inference_mode()
    def run(requests, prompts, limit):
        embeddings = torch.stack([request.embedding for request in requests]).to(device, dtype)
        states, present = model.memory(padded(prompts).to(device), embeddings)
        answers = model.t5.generate(
            encoder_outputs=BaseModelOutput(states),
            attention_mask=present,
            do_sample=True,
            top_k=SAMPLING.top_k,
            num_return_sequences=requests[0].samples,
            max_new_tokens=limit,
        )
        return int((answers != PAD).sum())

    return in_batches(weights, run)


def transformers_bf16(weights, device, folder):
    return transformers_fp32(weights, device, folder, torch.bfloat16)


def ctranslate2_int8(weights, device, folder):
    from ctranslate2 import Translator

    translator = Translator(f"{folder}/ct2", device, compute_type="int8", intra_threads=1)
    piece = Vocabulary(weights.base_model).tokenizer.id_to_token

    def run(requests, prompts, limit):
        results = translator.translate_batch(
            [[piece(token) for token in prompt] for prompt in prompts],
            beam_size=1,
            num_hypotheses=requests[0].samples,
            sampling_topk=SAMPLING.top_k,
            max_decoding_length=limit,
            return_end_token=True,
        )
        return sum(len(tokens) for result in results for tokens in result.hypotheses)

    return in_batches(weights, run)


ENGINES = {f.__name__: f for f in (ours, ctranslate2_int8, transformers_fp32, transformers_bf16)}


def convert(weights, folder):
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(weights.base_model)
    model = ControlledT5.of(weights).t5
    model.config.tie_word_embeddings = model.config.scale_decoder_outputs
    converter.load_model = lambda *_, **__: model
    converter.convert(f"{folder}/ct2", quantization="int8")


def measure(name, weights, device, folder, cases, batch_rows):
    torch.set_num_threads(1)
    run, rates = ENGINES[name](weights, device, folder), {}
    for case, requests in cases.items():
        run(requests if device == "cuda" else [requests[0]._replace(samples=1, like="")], 1000)
        for rows in batch_rows[: 1 if name == "ours" else None]:
            started = time.perf_counter()
            rate = run(requests, rows) / (time.perf_counter() - started)
            rates[case] = max(rates.get(case, 0), rate)
    # Not ru_maxrss, which a new process inherits.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return rates | {
        "peak MB": torch.cuda.max_memory_allocated() / 1e6 if device == "cuda" else peak
    }


def product_limit(weights, device):
    """Tokens a second if the decoder's matrix products were all, with no prefix shared."""
    config, rows = weights.config, 256 if device == "cpu" else 4096
    inner = config.num_heads * config.d_kv
    columns = config.num_decoder_layers * (6 * inner + 3 * config.d_ff) + config.vocab_size
    torch.set_num_threads(1)
    layer = Hardware.choose(device).linear(torch.randn(2048, config.d_model)).to(device)
    x, seconds = torch.randn(rows, config.d_model, device=device), []
    for _ in range(50):
        started = time.perf_counter()
        layer(x)[0, 0].item()
        seconds.append(time.perf_counter() - started)
    return rows * 2048 / min(seconds) / columns


def with_random_weights(like, folder):
    T5ForConditionalGeneration(T5Config.from_pretrained(like)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(like).save_pretrained(folder)
    return folder


def embedded(texts, trained, random):
    if random:
        return torch.nn.functional.normalize(torch.randn(len(texts), 768))
    from components.models.encoder import Encoder

    return [e.vector for e in Encoder(trained.config["encoder"], Hardware.choose()).encode(texts)]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs="+", help="JSON Lines with a `text`")
    parser.add_argument("--samples", type=int, nargs="+", default=[1, 8, 32])
    parser.add_argument("--total", type=int, default=256, help="samples in each case")
    parser.add_argument("--batch-rows", type=int, nargs="+", default=[64, 256])
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=[*ENGINES])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--random", metavar="T5", help="random weights in this model's shape")
    given, trained, cases = parser.parse_args(), Trained.read(None, "generator"), {}
    for path in given.texts:
        for samples in given.samples:
            texts = Random(0).sample([*pd.read_json(path, lines=True).text], given.total // samples)
            cases[f"{path.parent.name} x{samples}"] = [
                Request(f"Paraphrase: {text}", vector.clone(), samples, text, SAMPLING)
                for text, vector in zip(texts, embedded(texts, trained, given.random), strict=True)
            ]
    results = {}
    with TemporaryDirectory() as folder:
        base_model = with_random_weights(given.random, folder) if given.random else None
        weights = Checkpoint(
            base_model or trained.config["base_model"], trained.weights(), trained.config["scale"]
        )
        if "ctranslate2_int8" in given.engines:
            convert(weights, folder)
        for name in given.engines:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                job = (name, weights, given.device, folder, cases, given.batch_rows)
                results[name] = process.submit(measure, *job).result()
        limit = product_limit(weights, given.device)
    table = pd.DataFrame(results)
    table["ours, % of limit"] = 100 * table["ours"].drop("peak MB") / limit
    print(table.round().to_string(), f"The matrix products' limit is {limit:.0f}.", sep="\n")


if __name__ == "__main__":
    main()
