"""What new rows gain a classifier, beside what labelling as many rows again would.

    python benchmarks/gain.py DATA WORK [--sets banking77_5 sst2] [--split test] [--draws 0 1]
        [--classifiers tfidf frozen finetuned own_encoder judge] [--name NAME] [-- OPTIONS]

DATA holds the public sets as gzipped JSON Lines, and OPTIONS go to `rayphrase augment`. Files and
scores are kept in WORK and reused, so give other options another --name. A file `nlpaug*.jsonl`
beside them is scored too. Choose settings with `--split valid`; `test` is for reporting.
"""

import json
import subprocess
import sys
from argparse import ArgumentParser
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from finetuned import finetuned
from labels import trained_judge
from sklearn.metrics import accuracy_score, f1_score

from components.evaluation import Example, control_for
from components.models.precision import Hardware
from components.probes import FROZEN_ENCODER, Frozen, tfidf
from components.settings import ModelChoice


class Set(NamedTuple):
    folder: str
    shots: int | None  # None: a long tail, from 100 rows down to 2
    amount: str = "--per-row=16"


SETS = {
    "banking77_5": Set("banking77", 5), "banking77_10": Set("banking77", 10),
    "acid": Set("acid", 5), "hint3": Set("hint3_sofmattress", 5), "atis": Set("atis", 5),
    "mtop": Set("mtop", 5), "sst2": Set("sst2", 20), "ag_news": Set("ag_news", 10),
    "long_tail": Set("banking77", None, "--balance"),
    "full": Set("banking77", 1000, "--per-row=1"),
}  # fmt: skip
VALIDATION_ROWS, JUDGED_A_CLASS = 1500, 600


class Draw(NamedTuple):
    whole: pd.DataFrame
    train: pd.DataFrame
    twice: pd.DataFrame
    scored: pd.DataFrame


def read(path):
    return pd.read_json(path, lines=True, dtype=False)[["text", "label"]].astype(str)


def drawn(data, chosen, draw, classes, split):
    folder = data / "classification" / chosen.folder
    rows = read(folder / "train.jsonl.gz").drop_duplicates("text").sample(frac=1, random_state=draw)
    labels = (
        pd.Series(rows.label.unique()).sort_values().sample(frac=1, random_state=draw)[:classes]
    )
    rows = rows[rows.label.isin(labels)]
    tail = {label: round(100 * 0.02 ** (i / (len(labels) - 1))) for i, label in enumerate(labels)}
    place, shots = rows.groupby("label").cumcount(), chosen.shots or rows.label.map(tail)
    scored = read(folder / "test.jsonl.gz") if split == "test" else rows[place >= 2 * shots]
    scored = scored[scored.label.isin(labels)][: None if split == "test" else VALIDATION_ROWS]
    return Draw(rows[place < JUDGED_A_CLASS], rows[place < shots], rows[place < 2 * shots], scored)


def examples(rows):
    return [Example(*row) for row in rows.to_numpy()]


def augmented(train, made, options):
    made.parent.mkdir(parents=True, exist_ok=True)
    train.to_json(given := made.with_name("train.jsonl"), orient="records", lines=True)
    if not made.exists():
        command = [sys.executable, "-m", "rayphrase", "augment", given, "-o", made, *options]
        subprocess.run(command, check=True)


def gains(classifier, draw, made, skewed, peers):
    """Over the control. Each file is repeated to one size, so that size earns nothing."""
    old, ours = examples(draw.train), examples(read(made))

    def score(rows):
        said = classifier(rows * max(round(len(ours) / len(rows)), 1), [*draw.scored.text])
        measure = partial(f1_score, average="macro") if skewed else accuracy_score
        return 100 * measure(draw.scored.label, said)

    control = score(old + control_for(old, ours[len(old) :]))
    found = {"control": control, "ours": score(ours) - control}
    if not skewed and len(draw.twice) > len(old):
        found["twice"] = score(examples(draw.twice)) - control
    if peers:
        found["nlpaug"] = max(score(examples(read(path))) for path in peers) - control
    return found


def judged(draw, made):
    """The share of labels that a judge agrees with: of the real rows, and of ours beside that."""
    judge, new = trained_judge(draw.whole), read(made)[len(draw.train) :]
    real, ours = (100 * judge.score(rows.text, rows.label) for rows in (draw.scored, new))
    return {"control": real, "ours": ours - real}


@cache
def frozen(encoder):
    return Frozen(encoder, Hardware.choose())


def measured(kind, draw, made, skewed, steps):
    if kind == "judge":
        return judged(draw, made)
    if kind == "finetuned":
        return gains(partial(finetuned, steps=steps), draw, made, skewed, [])
    if kind == "own_encoder":
        return gains(frozen(ModelChoice.of().encoder), draw, made, skewed, [])
    classifier = frozen(FROZEN_ENCODER) if kind == "frozen" else tfidf
    return gains(classifier, draw, made, skewed, [*made.parent.glob("nlpaug*.jsonl")])


def report(results):
    table = pd.DataFrame(results).T
    spread = table.groupby(level=[0, 1], sort=False).agg(["mean", "min", "max"])
    print(spread.round(1).to_string())
    means = spread.xs("mean", axis=1, level=1).drop("own_encoder", level=1, errors="ignore")
    if "twice" in means:
        print("Means:", means.dropna(subset="twice").mean().round(2).to_dict())


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=[*SETS])
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--classes", type=int, help="use only this many of each set's")
    parser.add_argument("--classifiers", nargs="*", default=["tfidf", "frozen"])
    parser.add_argument("--steps", type=int, default=500, help="of fine-tuning")
    parser.add_argument("--name", default="default")
    own, _, options = " ".join(sys.argv[1:]).partition(" -- ")
    given, results = parser.parse_args(own.split()), {}
    for number, name in product(given.draws, given.sets):
        draw = drawn(given.data, chosen := SETS[name], number, given.classes, given.split)
        made = given.work / f"{name}-{given.classes or 'all'}-{number}" / f"{given.name}.jsonl"
        augmented(draw.train, made, [chosen.amount, *options.split()])
        for kind in given.classifiers:
            if not (kept := made.with_suffix(f".{given.split}.{kind}.json")).exists():
                found = measured(kind, draw, made, chosen.shots is None, given.steps)
                kept.write_text(json.dumps(found))
            results[name, kind, number] = json.loads(kept.read_text())
    if results:
        report(results)


if __name__ == "__main__":
    main()
