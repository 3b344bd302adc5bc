"""What new rows gain a classifier, beside what labelling as many rows again would.

    python benchmarks/gain.py DATA WORK [--sets banking77_5 sst2] [--split test] [--draws 3]
        [--classifiers tfidf frozen finetuned] [--name NAME] [-- AUGMENT'S OPTIONS]

DATA holds the public sets as gzipped JSON Lines. Drawn and augmented files are kept in WORK and
reused, so give other options another --name. A file `nlpaug*.jsonl` beside them is scored too.
Choose settings with `--split valid`, the default; `test` is for reporting.
"""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch
from sklearn.metrics import accuracy_score, f1_score
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_scheduler

from components.batching import groups
from components.evaluation import Example, control_for
from components.models.hub import loading
from components.models.precision import Hardware
from components.probes import Frozen, probes
from components.settings import ModelChoice


class Set(NamedTuple):
    folder: str
    shots: int | None  # None: a long tail, from 100 rows down to 2


SETS = {
    "banking77_5": Set("banking77", 5), "banking77_10": Set("banking77", 10),
    "acid": Set("acid", 5), "hint3": Set("hint3_sofmattress", 5), "atis": Set("atis", 5),
    "mtop": Set("mtop", 5), "sst2": Set("sst2", 20), "ag_news": Set("ag_news", 10),
    "long_tail": Set("banking77", None),
}  # fmt: skip
FINETUNED, STEPS, BATCH, TOKENS = "distilbert/distilbert-base-uncased", 500, 32, 32
VALIDATION_ROWS = 1500


def finetuned(train, texts):
    torch.manual_seed(0)
    targets, labels = pd.Series([each.label for each in train]).factorize()
    with loading(FINETUNED):
        tokenizer = AutoTokenizer.from_pretrained(FINETUNED)
        model = AutoModelForSequenceClassification.from_pretrained(
            FINETUNED, num_labels=len(labels)
        )
    model.base_model.embeddings.requires_grad_(False)

    def logits(some):
        inputs = tokenizer(
            some, padding=True, truncation=True, max_length=TOKENS, return_tensors="pt"
        )
        return model(inputs.input_ids, inputs.attention_mask).logits

    optimizer = torch.optim.AdamW(model.train().parameters(), 1e-4, fused=True)
    schedule = get_scheduler("linear", optimizer, STEPS // 10, STEPS)
    for rows in torch.randint(len(train), (STEPS, BATCH)).numpy():
        found = logits([train[i].text for i in rows])
        torch.nn.functional.cross_entropy(found, torch.tensor(targets[rows])).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval().requires_grad_(False)
    return [labels[i] for some in groups(texts, 64) for i in logits(some).argmax(1).tolist()]


def read(path):
    return pd.read_json(path, lines=True, dtype=False)[["text", "label"]].astype(str)


def drawn(data, chosen, draw, classes, split):
    """The training rows, twice as many, and the rows to score on."""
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
    return rows[place < shots], rows[place < 2 * shots], scored


def examples(rows):
    return [Example(*row) for row in rows.to_numpy()]


def files(folder, train, name, options):
    folder.mkdir(parents=True, exist_ok=True)
    train.to_json(given := folder / "train.jsonl", orient="records", lines=True)
    if not (made := folder / f"{name}.jsonl").exists():
        command = [sys.executable, "-m", "rayphrase", "augment", given, "-o", made, *options]
        subprocess.run(command, check=True)
    peers = {path.stem: examples(read(path)) for path in folder.glob("nlpaug*.jsonl")}
    return {"ours": examples(read(made))} | peers


def scores(classifier, old, trainings, scored, skewed):
    """Gains over the control. Each file is repeated to one size, so that size earns nothing."""
    size, measured = len(trainings["ours"]), {}
    control = old + control_for(old, trainings["ours"][len(old) :])
    for name, rows in ({"control": control} | trainings).items():
        said = classifier(rows * max(round(size / len(rows)), 1), [*scored.text])
        f1 = f1_score(scored.label, said, average="macro")
        measured[name] = 100 * (f1 if skewed else accuracy_score(scored.label, said))
    base = measured.pop("control")
    peers = [measured.pop(name) - base for name in [*measured] if name.startswith("nlpaug")]
    gains = {name: value - base for name, value in measured.items()}
    return {"control": base} | gains | ({"nlpaug": max(peers)} if peers else {})


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=[*SETS])
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--classes", type=int, help="use only this many of each set's")
    parser.add_argument("--classifiers", nargs="*", default=["tfidf", "frozen"])
    parser.add_argument("--name", default="default")
    own, _, options = " ".join(sys.argv[1:]).partition(" -- ")
    given, results = parser.parse_args(own.split()), {}
    classifiers = probes(None) | {"finetuned": finetuned}
    if "own_encoder" in given.classifiers:
        classifiers["own_encoder"] = Frozen(ModelChoice.of().encoder, Hardware.choose())
    for name in given.sets:
        skewed = SETS[name].shots is None
        for draw in range(given.draws):
            train, twice, scored = drawn(given.data, SETS[name], draw, given.classes, given.split)
            folder = given.work / f"{name}-{given.classes or 'all'}-{draw}"
            amount = ["--balance"] if skewed else ["--per-row", "16"]
            trainings = files(folder, train, given.name, amount + options.split())
            for kind in given.classifiers:
                compared = trainings | {"twice": examples(twice)}
                found = scores(classifiers[kind], examples(train), compared, scored, skewed)
                results[name, kind, draw] = found
    if results:
        table = pd.DataFrame(results).T
        print(
            table.groupby(level=[0, 1], sort=False)
            .agg(["mean", "std"])
            .round(1)
            .dropna(axis=1, how="all")
            .to_string()
        )
        few = table.drop("long_tail", errors="ignore")
        print(f"Mean gain {few.ours.mean():.1f}, and {few.twice.mean():.1f} with twice the rows.")


if __name__ == "__main__":
    main()
