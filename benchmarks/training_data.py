"""Gather the files that the shipped weights learn from.

    python benchmarks/training_data.py DATA OUTPUT

DATA holds the public sets that the model cards name, as gzipped JSON Lines. Large sets are cut
down so that none drowns the rest, and every text that is also in a development set is left out.
"""

import sys
from pathlib import Path

import pandas as pd

from components.text.words import fingerprint

DEVELOPMENT = ["banking77*", "acid", "hint3_*", "atis", "mtop", "sst2", "ag_news"]
ROWS_A_CLASS = {
    "clinc150": 100, "sgd": 25, "thingpedia": 15, "ms_chitchat": 40, "ms_skills": 60,
    "multidogo": 60, "dstc11_insurance": 100, "dstc11_banking": 100, "dstc11_finance": 100,
    "bitext": 100, "nlupp_banking": 100, "nlupp_hotels": 100, "watson_bank": 100,
    "watson_car": 40, "rasa_starter": 40, "braun": 60, "clinc_bank10": 200, "snips": 150,
    "stackoverflow": 80,
}  # fmt: skip
# The second stage adds `data/`, and this much of each set, so that the first is not forgotten.
REMINDER_CLASSES, REMINDER_ROWS = 30, 16
FIRST_SIDES = {
    "chatgpt_clinc150/train": 3000, "chatgpt_stackoverflow/train": 600, "tatoeba/train": 15000,
    "sgd/user": 8000, "sgd/system": 1000, "thingpedia/train": 2000, "advising/train": 1500,
}  # fmt: skip
# MSF-Net learns mostly from near misses and from the generator's candidates, and needs less.
MATCHER_PAIRS = {
    "tatoeba/train": 1200,
    "sgd/user": 700,
    "thingpedia/train": 400,
    "paws_wiki/valid": 1000,
}
MATCHER_CLASSES = ["clinc150", "watson_bank", "dstc11_finance", "bitext", "ms_skills", "snips"]
MATCHER_ROWS, OWN = 10, Path(__file__).parents[1] / "data"


def read(path: Path) -> pd.DataFrame:
    return pd.read_json(path, lines=True, dtype=False).sample(frac=1, random_state=0)


def pairs(data: Path, name: str) -> pd.DataFrame:
    return read(data / f"pairs/{name}.jsonl.gz")[["a", "b", "label"]]


def main(data: Path, output: Path) -> None:
    held_back = {
        fingerprint(text)
        for name in DEVELOPMENT
        for path in data.glob(f"classification/{name}/*")
        for text in read(path).text
    }

    def write(name: str, rows: pd.DataFrame) -> None:
        leaks = rows.filter(["text", "a", "b"]).map(fingerprint).isin(held_back).any(axis=1)
        rows[~leaks].to_json(output / f"{name}.jsonl", orient="records", lines=True)

    output.mkdir(parents=True, exist_ok=True)
    reminders = []
    for name, limit in ROWS_A_CLASS.items():
        rows = read(data / f"classification/{name}/train.jsonl.gz")[["text", "label"]]
        write(f"classes-{name}", rows.groupby("label").head(limit))
        some = rows.label.drop_duplicates().head(REMINDER_CLASSES)
        reminders.append(rows[rows.label.isin(some)].groupby("label").head(REMINDER_ROWS))
    write("reminders", pd.concat(reminders))
    for name, limit in FIRST_SIDES.items():
        rows = pairs(data, name)
        write(f"pairs-{name.replace('/', '-')}", rows[rows.a.isin(rows.a.unique()[:limit])])
    write("sentences-tatoeba", read(data / "sentences/tatoeba/train.jsonl.gz"))

    (output / "matcher").mkdir(exist_ok=True)
    for name, limit in MATCHER_PAIRS.items():
        write(f"matcher/{name.split('/')[0]}", pairs(data, name)[:limit])
    for name in MATCHER_CLASSES:
        rows = read(output / f"classes-{name}.jsonl")
        write(f"matcher/{name}", rows.groupby("label").head(MATCHER_ROWS))
    rows = pd.read_csv(OWN / "near_misses.tsv", sep="\t").drop(columns="kind")
    rows = rows.rename(columns={"source": "a"}).melt("a", value_name="b")
    rows["label"] = (rows.pop("variable") != "near_miss").astype(int)
    write("matcher/near_misses", rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
