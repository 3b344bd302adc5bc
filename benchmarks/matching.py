"""Precision, recall, F1 and accuracy of trained MSF-Nets, as the paper reports them on LCQMC.

    python benchmarks/matching.py DEV TEST FOLDER...

The threshold is the best one on DEV. The last figure is the accuracy with 0.5 instead.
"""

import sys

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from components import local
from components.files.pairs import judged_pairs
from components.files.reading import read_table
from components.loading import Loader
from components.protocols import MEANING, Encoded
from components.settings import ModelChoice


def scored(models, path):
    *texts, same = zip(*judged_pairs(read_table(path)), strict=True)
    pairs = list(zip(*texts, strict=True))
    if models.classifier.shape.static:  # it reads nothing of the encoder's
        bare = [tuple(Encoded(text, None, None) for text in pair) for pair in pairs]
        return np.array(models.classifier.score(bare, MEANING)), same
    return np.array(list(local.match(models, pairs))), same


def measured(folder, dev, test):
    models = Loader(ModelChoice.of(msfnet=folder))
    scores, same = scored(models, dev)
    best = max(np.arange(0.05, 1, 0.025), key=lambda t: accuracy_score(same, scores >= t))
    found = {"threshold": best, "dev accuracy": accuracy_score(same, scores >= best)}
    scores, same = scored(models, test)
    figures = precision_recall_fscore_support(same, scores >= best, average="binary")
    found |= dict(zip(("precision", "recall", "F1"), figures, strict=False))
    found["accuracy"] = accuracy_score(same, scores >= best)
    return found | {"at 0.5": accuracy_score(same, scores >= 0.5)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    dev, test, *folders = sys.argv[1:]
    table = pd.DataFrame({folder: measured(folder, dev, test) for folder in folders})
    print((100 * table.T).round(2).to_string())
