"""Draws the analyses that `mcpg.py` left in WORK.

python benchmarks/plots.py WORK docs/mcpg.png
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

SCORES = ["iBLEU", "BLEU", "self-BLEU"]

if __name__ == "__main__":
    work, figure = Path(sys.argv[1]), Figure((12, 3.4), dpi=80, layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    pd.read_csv(work / "dropout.csv", index_col=0)[SCORES].plot(
        ax=left,
        marker="o",
        title="MCPG-basic on Quora",
        xlabel="The encoder's dropout",
        ylim=(0, 20),
    )
    pd.read_csv(work / "corpus.csv", index_col=0)[SCORES].plot(
        ax=middle,
        marker="o",
        title="MCPG-adapt@10 on Quora",
        xlabel="Exemplar pairs",
        logx=True,
        ylim=(0, 20),
    )
    ablation = pd.read_csv(work / "ablation.csv", index_col=[0, 1]).iBLEU
    ablation.unstack().plot.bar(ax=right, title="MCPG-basic's iBLEU", rot=0, ylim=(0, 18))
    figure.savefig(sys.argv[2])
