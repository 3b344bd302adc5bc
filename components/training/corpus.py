"""Training files, recognised by their columns."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field

from components.files.pairs import holds_pairs, judged_pairs
from components.files.table import Columns, Table

HELD_OUT_ONE_IN = 20


@dataclass
class Corpus:
    """One file: pairs, labelled rows or plain sentences."""

    pairs: list[tuple[str, str, bool]] = field(default_factory=list)
    classes: dict[str, list[str]] = field(default_factory=dict)
    sentences: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, text: str | None = None, label: str | None = None) -> "Corpus":
        if holds_pairs(table):
            return cls(pairs=judged_pairs(table))
        columns = Columns.of(table, text, label)
        classes, spelling, sentences = defaultdict(list), dict[str, str](), []
        for row in table.rows():
            sentence, name = columns.read(row)
            if sentence.strip():
                sentences.append(sentence)
                if name is not None:
                    classes[spelling.setdefault(name, str(row[columns.label]))].append(sentence)
        return cls(classes=dict(classes), sentences=sentences)

    def __len__(self) -> int:
        return len(self.pairs) + len(self.sentences)

    def split(self) -> tuple["Corpus", "Corpus"]:
        """For training and for validation. A text falls on the same side in every file."""
        return self.part(held_out=False), self.part(held_out=True)

    def part(self, held_out: bool) -> "Corpus":
        def belongs(text: str) -> bool:
            return (
                zlib.crc32(text.lower().encode(errors="replace")) % HELD_OUT_ONE_IN == 0
            ) == held_out

        return Corpus(
            [pair for pair in self.pairs if belongs(pair[0])],
            {label: list(filter(belongs, rows)) for label, rows in self.classes.items()},
            list(filter(belongs, self.sentences)),
        )
