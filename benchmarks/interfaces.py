"""Seconds from a cold process, and the tokens a second that `Augmenter.paraphrase` keeps.

python benchmarks/interfaces.py TEXTS.jsonl
"""

import subprocess
import sys
import time
from pathlib import Path
from random import Random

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
COLD = {
    "--help": [COMMAND, "--help"],
    "one sentence": [COMMAND, "paraphrase", SENTENCE],
    "one sentence, bare transformers": [sys.executable, "-c", BARE],
}

if __name__ == "__main__":
    for name, command in COLD.items():
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        print(f"{name}: {time.perf_counter() - started:.2f} s", flush=True)
    torch.set_num_threads(1)
    texts = Random(0).sample([*pd.read_json(sys.argv[1], lines=True).text], TEXTS)
    (augmenter := Augmenter()).paraphrase([SENTENCE], 1)
    started = time.perf_counter()
    kept = [each.text for some in augmenter.paraphrase(texts) for each in some]
    seconds, tokens = time.perf_counter() - started, sum(map(len, Vocabulary(FLAN).encode(kept)))
    print(f"Augmenter.paraphrase: {len(kept)} kept, {tokens / seconds:.0f} tokens/s")
