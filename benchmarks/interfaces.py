"""Seconds from a cold process, and the tokens a second that `Augmenter.paraphrase` keeps.

    python benchmarks/interfaces.py LABELLED.jsonl

LABELLED is the large input, and the small ones are drawn from it.
"""

import subprocess
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from components.models.vocabulary import Vocabulary
from rayphrase import Augmenter

COMMAND, SENTENCE = Path(sys.executable).with_name("rayphrase"), "Where is my new bank card?"
FLAN, TEXTS = "google/flan-t5-base", 32
BARE = f"""
from transformers import AutoTokenizer, T5ForConditionalGeneration
prompt = AutoTokenizer.from_pretrained({FLAN!r})("Paraphrase: {SENTENCE}", return_tensors="pt")
T5ForConditionalGeneration.from_pretrained({FLAN!r}).generate(**prompt, max_new_tokens=30)
"""
SMALL = {
    "--help": [COMMAND, "--help"],
    "one sentence": [COMMAND, "paraphrase", SENTENCE],
    "one sentence, bare transformers": [sys.executable, "-c", BARE],
}
FILES = [
    "match 1-pair.csv -o scored.csv",
    "match 1000-pairs.csv -o scored.csv",
    "augment 20-rows.csv -o more.csv",
    "evaluate 20-rows.csv --per-row 2",
    "augment all-rows.csv -o more.csv --balance 70",
]


def write_inputs(rows, folder):
    rows.to_csv(folder / "all-rows.csv", index=False)
    few = rows[rows.label.isin(rows.label.unique()[:4])].groupby("label").head(5)
    few.to_csv(folder / "20-rows.csv", index=False)
    pairs = pd.DataFrame({"a": [*rows.text[:1000]], "b": [*rows.text[-1000:]]})
    pairs.to_csv(folder / "1000-pairs.csv", index=False)
    pairs[:1].to_csv(folder / "1-pair.csv", index=False)


def kept_rate(texts):
    torch.set_num_threads(1)
    (augmenter := Augmenter()).paraphrase([SENTENCE], 1)
    started = time.perf_counter()
    kept = [each.text for some in augmenter.paraphrase(texts) for each in some]
    return sum(map(len, Vocabulary(FLAN).encode(kept))) / (time.perf_counter() - started)


if __name__ == "__main__":
    rows = pd.read_json(sys.argv[1], lines=True)[["text", "label"]].sample(frac=1, random_state=0)
    larger = {line: [COMMAND, *line.split()] for line in FILES}
    with TemporaryDirectory() as folder:
        write_inputs(rows, Path(folder))
        for name, command in (SMALL | larger).items():
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True, cwd=folder)
            print(f"{name}: {time.perf_counter() - started:.2f} s", flush=True)
    print(f"Augmenter.paraphrase: {kept_rate(Random(0).sample([*rows.text], TEXTS)):.0f} tokens/s")
