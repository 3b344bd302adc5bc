"""The Python interface. It runs the pipeline in this process and starts no Ray."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from components.errors import InputError
from components.files.frames import extended, frame_table
from components.files.table import Columns, Table
from components.merge import REJECTED, Merge
from components.plan import cut_chunks, make_plan
from components.settings import DEFAULT_METHODS, DEFAULT_PER_ROW, Location, ModelChoice, Settings
from components.summary import Summary
from components.text.limits import check_pairs

if TYPE_CHECKING:
    from components.loading import Loader


@dataclass(frozen=True)
class Paraphrase:
    text: str
    score: float


@dataclass(frozen=True)
class Result:
    rows: pd.DataFrame
    rejected: pd.DataFrame
    summary: Summary


class Augmenter:
    """Holds the models, which load when they are first needed."""

    def __init__(
        self,
        generator: Location | None = None,
        msfnet: Location | None = None,
        *,
        exemplars: Location | None = None,
        device: str | None = None,
        spacy_model: str | None = None,
    ) -> None:
        self._choice = ModelChoice.of(generator, msfnet, device, spacy_model, exemplars)

    def paraphrase(
        self,
        texts: Iterable[str],
        n: int = 4,
        *,
        methods: Sequence[str] = ("paraphrase",),
        keep: Sequence[str] = (),
        seed: int = 0,
    ) -> list[list[Paraphrase]]:
        """Up to `n` paraphrases of each text, best first."""
        texts = strings(texts)
        settings = Settings.of(n, methods, keep, seed)
        table = Table("texts", ["text"], lambda: ({"text": text} for text in texts))
        found: list[list[Paraphrase]] = [[] for _ in texts]
        if texts:
            for row in self._run(table, Columns("text", None), settings).new_rows():
                found[row["source_row"]].append(Paraphrase(str(row["text"]), row["score"]))
        return found

    def match(self, pairs: Iterable[tuple[str, str]]) -> list[float]:
        """For each pair, the chance that its two texts mean the same."""
        checked = [strings(pair) for pair in pairs]
        if any(len(pair) != 2 for pair in checked):
            raise InputError("Every pair needs exactly two texts.")
        check_pairs(both := [(a, b) for a, b in checked])
        return list(self._loader.match(both))

    def augment(
        self,
        frame: pd.DataFrame,
        per_row: int = DEFAULT_PER_ROW,
        *,
        methods: Sequence[str] = DEFAULT_METHODS,
        text_column: str | None = None,
        label_column: str | None = None,
        labels: bool = True,
        keep: Sequence[str] = (),
        seed: int = 0,
    ) -> Result:
        """The frame's rows, then up to `per_row` new ones for each."""
        table = frame_table(frame)
        columns = Columns.of(table, text_column, label_column, labels)
        merge = self._run(table, columns, Settings.of(per_row, methods, keep, seed))
        rows = extended(frame, list(merge.new_rows()), list(merge.added))
        return Result(rows, pd.DataFrame(merge.rejected_rows(), columns=[*REJECTED]), merge.summary)

    def _run(self, table: Table, columns: Columns, settings: Settings) -> Merge:
        plan = make_plan(table, columns, settings)
        pipeline = self._loader.pipeline(plan)
        outcomes = [
            each for chunk in cut_chunks(plan, table, columns) for each in pipeline.run(chunk)
        ]
        return Merge(table, columns, plan, lambda: outcomes)

    @cached_property
    def _loader(self) -> "Loader":
        # Imported late, so that bad input is refused before the model libraries load.
        from components.loading import Loader

        return Loader(self._choice)


def strings(texts: Iterable[str]) -> list[str]:
    found = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in found):
        raise InputError(f"Expected a list of texts, not {texts!r:.60}.")
    return found
