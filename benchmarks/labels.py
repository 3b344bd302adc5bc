"""How many new rows a judge gives their own label, and how far they are from their sources.

    python benchmarks/labels.py FULL_TRAINING_SET AUGMENTED...

The judge is a logistic regression on e5-small-v2, which the pipeline does not use.
"""

import sys
from pathlib import Path

import pandas as pd
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from components.files.reading import read_table
from components.text.words import fingerprint, rewording


def read(path: str) -> pd.DataFrame:
    return pd.DataFrame(read_table(Path(path)).rows())


def trained_judge(rows: pd.DataFrame):
    encoder = SentenceTransformer("intfloat/e5-small-v2")
    embed = FunctionTransformer(lambda texts: encoder.encode([f"query: {t}" for t in texts]))
    judge = make_pipeline(embed, StandardScaler(), LogisticRegression(C=0.1, max_iter=300))
    return judge.fit(rows.text, rows.label)


def report(judge, path: str) -> None:
    rows = read(path)
    new = rows[rows.method.fillna("") != ""]
    sources = rows.text[new.source_row.astype(int)]
    new = new.assign(
        accepted=judge.predict(new.text) == new.label,
        words_changed=[rewording(a, b) for a, b in zip(sources, new.text, strict=True)],
    )
    repeats = rows.text.map(fingerprint).duplicated()[new.index].sum()
    print(f"{path}: {len(new)} new rows, {repeats} repeats, {new.accepted.mean():.1%} accepted")
    print(new.groupby("method")[["accepted", "words_changed"]].mean().round(3))


if __name__ == "__main__":
    judge = trained_judge(read(sys.argv[1]))
    for path in sys.argv[2:]:
        report(judge, path)
