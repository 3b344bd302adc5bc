"""What `--pool` takes from unlabelled texts of which half are off topic, and what that gains.

    python benchmarks/pool.py DATA

The labelled rows are 16 classes of BANKING77, 5-shot. Off-topic texts come from SNIPS.
"""

import sys
from pathlib import Path

import pandas as pd
from gain import SETS, drawn, examples, frozen, read
from sklearn.metrics import accuracy_score

from components.probes import FROZEN_ENCODER, tfidf
from rayphrase import Augmenter

EACH = 600

if __name__ == "__main__":
    draw = drawn(data := Path(sys.argv[1]), SETS["banking77_5"], 0, 16, "test")
    truth = draw.whole.drop(draw.train.index)[:EACH].set_index("text").label
    others = read(data / "classification/snips/train.jsonl.gz").text.sample(EACH, random_state=0)
    # Every class has five rows already, so nothing is generated.
    rows = Augmenter().augment(draw.train, balance=5, pool=[*truth.index, *others]).rows
    new = rows[len(draw.train) :]
    belonging = new.text.isin(truth.index)
    print(f"Took {belonging.sum()} on topic and {(~belonging).sum()} off it, of {EACH} each.")
    print(f"{(new.text.map(truth) == new.label).mean():.1%} have the right label.")
    control = pd.concat([draw.train] * round(len(rows) / len(draw.train)))
    for name, classifier in {"tfidf": tfidf, "frozen": frozen(FROZEN_ENCODER)}.items():
        for kind, train in {"control": control, "pool": rows[["text", "label"]]}.items():
            said = classifier(examples(train), [*draw.scored.text])
            print(f"{name}, {kind}: {accuracy_score(draw.scored.label, said):.1%}")
