"""How well MSF-Net tells a paraphrase from a near miss, beside cosine and its teacher.

    python benchmarks/filtering.py [MSFNET_FOLDER...] [--split test]

Both files of `near_misses/` are model-written, and no model was trained on them. `valid` has the
kinds of miss that MSF-Net learnt, and is for choosing; `test` has other kinds.
"""

import time
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from entailment import Teacher

from components import local
from components.loading import Loader
from components.methods.reword import SAME_MEANING
from components.protocols import vectors_of
from components.settings import ModelChoice


def cosine(encoder, pairs):
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    vectors = dict(zip(texts, vectors_of(encoder.encode(texts)), strict=True))
    return [float(vectors[a] @ vectors[b]) for a, b in pairs]


def measured(score, threshold, rows):
    """Without a threshold, one that keeps four paraphrases in five."""
    pairs = [(row.source, b) for row in rows.itertuples() for b in (row.paraphrase, row.near_miss)]
    list(score(pairs[:2]))
    started = time.perf_counter()
    right, wrong = np.reshape(list(score(pairs)), (-1, 2)).T
    threshold = threshold or np.quantile(right, 0.2)
    return {
        "ranked right": 100 * (right > wrong).mean(),
        "paraphrases kept": 100 * (right >= threshold).mean(),
        "misses rejected": 100 * (wrong < threshold).mean(),
        "pairs a second": len(pairs) / (time.perf_counter() - started),
    }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=[None])
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    given = parser.parse_args()
    torch.set_num_threads(1)
    rows = pd.read_csv(Path(__file__).with_name("near_misses") / f"{given.split}.csv")
    scorers = {
        "cosine": (partial(cosine, Loader(ModelChoice.of()).encoder), None),
        "teacher": (Teacher().same_meaning, 0.5),
    }
    for folder in given.folders:
        models = Loader(ModelChoice.of(msfnet=folder))
        scorers[folder or "shipped"] = partial(local.match, models), SAME_MEANING
    table = pd.DataFrame({name: measured(*each, rows) for name, each in scorers.items()})
    print(table.T.round(1).to_string())
