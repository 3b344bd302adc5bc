"""The generator's own paraphrases, model-labelled, for MSF-Net to learn from.

    python benchmarks/candidates.py OUTPUT.jsonl TEXTS...

It takes a few rows of each file. Only candidates that pass the rules are labelled, as MSF-Net
meets no others. Those of which the teacher is unsure are left out.
"""

import sys

import pandas as pd
from entailment import Teacher

from components import local
from components.files.reading import read_table
from components.loading import Loader
from components.settings import ModelChoice, Settings

ROWS_A_FILE, WORDS, UNSURE = 100, (4, 22), (0.1, 0.8)


class Recorder:
    """Stands in for MSF-Net, and lets everything pass."""

    def __init__(self):
        self.pairs = []

    def score(self, pairs, question):
        self.pairs += [(a.text, b.text) for a, b in pairs]
        return [1.0] * len(pairs)


def sources(path):
    texts = pd.DataFrame(read_table(path).rows()).text.drop_duplicates()
    fitting = texts[texts.str.split().str.len().between(*WORDS)]
    return list(fitting.sample(frac=1, random_state=0)[:ROWS_A_FILE])


def candidates(paths):
    models = Loader(ModelChoice.of())
    models.classifier = recorder = Recorder()
    for path in paths:
        local.paraphrase(models, sources(path), Settings(3, ("paraphrase",)))
    return list(dict.fromkeys(recorder.pairs))


def labelled(pairs):
    rows, chance = pd.DataFrame(pairs, columns=["a", "b"]), pd.Series(Teacher().same_meaning(pairs))
    return rows.assign(label=(chance > 0.5).astype(int))[~chance.between(*UNSURE)]


if __name__ == "__main__":
    labelled(candidates(sys.argv[2:])).to_json(sys.argv[1], orient="records", lines=True)
