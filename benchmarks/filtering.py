"""How well MSF-Net tells a paraphrase from a near miss, beside the encoder's cosine.

    python benchmarks/filtering.py [MSFNET_FOLDER...] [--pairs FILE...]

`near_misses.csv` is model-written, and no model was trained on it. Each file of `--pairs` has
the columns a, b and label, and is scored by the area under its ROC curve.
"""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from components.files.pairs import judged_pairs
from components.files.reading import read_table
from components.loading import Loader
from components.methods.reword import SAME_MEANING
from components.models.folder import Trained
from components.models.matcher import Matcher
from components.protocols import MEANING
from components.settings import ModelChoice

PAIRS_A_FILE = 400


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", default=[None])
    parser.add_argument("--pairs", nargs="*", type=Path, default=[])
    arguments = parser.parse_args()
    loader = Loader(ModelChoice.of(msfnet=arguments.folders[0]))

    def encoded(first, second):
        return list(zip(*map(loader.encoder.encode, (list(first), list(second))), strict=True))

    rows = pd.read_csv(Path(__file__).with_name("near_misses.csv"))
    true, false = encoded(rows.source, rows.paraphrase), encoded(rows.source, rows.near_miss)
    public = {}
    for path in arguments.pairs:
        a, b, same = zip(
            *Random(0).sample(judged_pairs(read_table(path)), PAIRS_A_FILE), strict=True
        )
        public[path.parent.name] = (encoded(a, b), same)

    scorers = {"cosine": lambda pairs: [float(a.vector @ b.vector) for a, b in pairs]}
    for folder in arguments.folders:
        scorers[folder or "shipped"] = partial(
            Matcher(Trained.read(folder, "msfnet"), loader.hardware).score, question=MEANING
        )
    results = {}
    for name, score in scorers.items():
        right, wrong = np.array(score(true)), np.array(score(false))
        results[name] = {"ranked right": (right > wrong).mean()}
        if name != "cosine":
            results[name]["paraphrases kept"] = (right >= SAME_MEANING).mean()
            results[name]["misses rejected"] = (wrong < SAME_MEANING).mean()
        for title, (pairs, same) in public.items():
            results[name][f"{title} AUC"] = roc_auc_score(same, score(pairs))
    print(pd.DataFrame(results).round(3))


if __name__ == "__main__":
    main()
