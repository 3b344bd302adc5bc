"""The Python interface. It runs the pipeline in this process and starts no Ray."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from components import local
from components.errors import InputError
from components.files.frames import as_frame, extended, frame_table, label_names, shaped_like
from components.files.places import Location
from components.files.table import Columns, Table
from components.loading import Loader
from components.merge import REJECTED
from components.methods import DEFAULT_DIVERSITY, DEFAULT_METHODS
from components.plan import make_plan
from components.settings import ModelChoice, Settings
from components.source import Source
from components.summary import Summary
from components.text.limits import check_pairs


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
        resample: dict[str, Any] | None = None,
    ) -> None:
        """`resample` holds the arguments of `augment` that `fit_resample` uses."""
        self.resample = resample
        self._models = Loader(ModelChoice.of(generator, msfnet, device, spacy_model, exemplars))

    def paraphrase(
        self,
        texts: Iterable[str],
        n: int = 4,
        *,
        methods: Sequence[str] = ("paraphrase",),
        keep: Sequence[str] = (),
        seed: int = 0,
        diversity: float = DEFAULT_DIVERSITY,
    ) -> list[list[Paraphrase]]:
        """Up to `n` paraphrases of each text, best first."""
        settings = Settings.of(n, methods, keep, seed, diversity=diversity)
        results = local.results(local.paraphrase(self._models, strings(texts), settings))
        return [[Paraphrase(**each) for each in result["paraphrases"]] for result in results]

    def match(self, pairs: Iterable[tuple[str, str]]) -> list[float]:
        """For each pair, the chance that its two texts mean the same."""
        checked = [strings(pair) for pair in pairs]
        if any(len(pair) != 2 for pair in checked):
            raise InputError("Every pair needs exactly two texts.")
        check_pairs(both := [(a, b) for a, b in checked])
        return list(local.match(self._models, both))

    def augment(
        self,
        frame: Any,
        per_row: int | None = None,
        *,
        balance: bool | int = False,
        pool: Iterable[str] | None = None,
        methods: Sequence[str] = DEFAULT_METHODS,
        text_column: str | None = None,
        label_column: str | None = None,
        labels: bool = True,
        keep: Sequence[str] = (),
        seed: int = 0,
        diversity: float = DEFAULT_DIVERSITY,
    ) -> Result:
        """The frame's rows, then new ones: `per_row` for each (8), or enough to `balance`.

        `frame` is a DataFrame, a Hugging Face `Dataset` or a list of dicts.
        """
        frame, names = as_frame(frame), label_names(frame)
        table = frame_table(frame, names)
        columns = Columns.of(table, text_column, label_column, labels)
        source = Source(table, columns, None if pool is None else Table.of_texts(strings(pool)))
        plan = make_plan(source, Settings.of(per_row, methods, keep, seed, balance, diversity))
        merge = local.augment(self._models, source, plan)
        rows = extended(frame, list(merge.new_rows()), list(merge.added))
        return Result(rows, pd.DataFrame(merge.rejected_rows(), columns=[*REJECTED]), merge.summary)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Texts and labels with new rows after them, as an imbalanced-learn sampler gives them."""
        texts = np.asarray(X, dtype=object)
        if texts.shape not in ((len(y),), (len(y), 1)):
            raise InputError(f"Expected one text for each of {len(y)} labels, not {texts.shape}.")
        frame = pd.DataFrame({"text": texts.ravel(), "label": pd.Series(y).array})
        rows = self.augment(frame, **self.resample or {}).rows
        return shaped_like(X, rows["text"]), shaped_like(y, rows["label"])

    def __sklearn_clone__(self) -> "Augmenter":
        """It learns nothing from the rows, so folds can share it and its loaded models."""
        return self


def strings(texts: Iterable[str]) -> list[str]:
    found = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in found):
        raise InputError(f"Expected a list of texts, not {texts!r:.60}.")
    return found
