"""Files of pairs: the columns `a`, `b` and perhaps `label`."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from components.errors import InputError
from components.files.places import Place
from components.files.table import PAIR_NAMES, Layout, Table, listed, plain, text_of
from components.files.writing import Writer
from components.text.limits import check_pairs

YES, NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")


def holds_pairs(table: Table) -> bool:
    return set(PAIR_NAMES) <= set(map(plain, table.columns))


def pairs_of(table: Table) -> Iterator[tuple[str, str]]:
    if not holds_pairs(table):
        raise InputError(
            f"{table.name} has the columns {listed(table.columns)}; name the two texts a and b."
        )
    a, b = (table.find([name], "its header") for name in PAIR_NAMES)
    return ((text_of(row.get(a)), text_of(row.get(b))) for row in table.rows())


def judged_pairs(table: Table) -> list[tuple[str, str, bool]]:
    """The pairs that have both texts. With no label column, all are paraphrases."""
    label, judged = table.find(["label"], "its header"), []
    for number, ((a, b), row) in enumerate(zip(pairs_of(table), table.rows(), strict=True), 1):
        answer = YES[0] if label is None else plain(row.get(label))
        if answer not in YES + NO:
            raise InputError(
                f"{table.name}, row {number} has the label {answer!r:.40}; "
                "label a paraphrase 1 and any other pair 0."
            )
        if a.strip() and b.strip():
            judged.append((a, b, answer in YES))
    return judged


class ScoredPairs:
    """A file of pairs on its way to an output with a score."""

    def __init__(self, table: Table, output: Place) -> None:
        self.table, self.column = table, table.unused("score")
        self.writer = Writer(output, Layout(table, {self.column: pa.float64()}))
        check_pairs(self.pairs())

    def pairs(self) -> Iterator[tuple[str, str]]:
        return pairs_of(self.table)

    def write(self, scores: Iterable[float]) -> None:
        rows = zip(self.table.rows(), scores, strict=True)
        self.writer.write(row | {self.column: score} for row, score in rows)
