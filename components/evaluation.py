"""Whether new rows make a classifier better than repeating the old ones does."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np

from components.errors import InputError
from components.text.words import fingerprint

FOLDS, REPEATS, RESAMPLES = 3, 2, 2000


class Example(NamedTuple):
    text: str
    label: str


class Split(NamedTuple):
    train: list[int]  # rows of the training file
    test: list[int]


# Learns from the examples, and gives a label for each text.
Classifier = Callable[[Sequence[Example], Sequence[str]], list[str]]


class Gain(NamedTuple):
    """In points, with the 95% interval of the difference."""

    control: float
    augmented: float
    low: float
    high: float

    def __str__(self) -> str:
        return (
            f"{self.control:.1f} -> {self.augmented:.1f} "
            f"({self.augmented - self.control:+.1f}, from {self.low:+.1f} to {self.high:+.1f})"
        )


@dataclass(frozen=True)
class Comparison:
    classifier: str
    accuracy: Gain
    macro_f1: Gain
    f1_by_class: dict[str, tuple[float, float]]

    @property
    def verdict(self) -> str:
        """Clear only if one measure's interval leaves out zero and the other's does not object."""
        better = any(gain.low > 0 for gain in (self.accuracy, self.macro_f1))
        worse = any(gain.high < 0 for gain in (self.accuracy, self.macro_f1))
        return "no clear effect" if better == worse else "helps" if better else "hurts"


@dataclass(frozen=True)
class Evaluation:
    comparisons: list[Comparison]
    test_rows: int
    splits: int
    new_rows: int  # over all splits
    leaked_rows: int  # test rows that also stand in the training file

    def __str__(self) -> str:
        lines = [f"Repeated rows -> new rows, on {self.test_rows:,} test rows, with 95% intervals:"]
        for each in self.comparisons:
            lines += [f"{each.classifier}: {each.verdict}"]
            lines += [f"  accuracy  {each.accuracy}", f"  macro-F1  {each.macro_f1}"]
        return "\n".join(lines)

    def as_json(self) -> dict[str, object]:
        comparisons = [
            vars(each)
            | {"accuracy": each.accuracy._asdict(), "macro_f1": each.macro_f1._asdict()}
            | {"verdict": each.verdict}
            for each in self.comparisons
        ]
        return vars(self) | {"comparisons": comparisons}


def folds(examples: Sequence[Example], seed: int) -> Iterator[Split]:
    """Stratified. Rows that repeat each other stay together; a class's only text always trains."""
    groups: dict[str, list[int]] = {}
    for i, example in enumerate(examples):
        groups.setdefault(fingerprint(example.text), []).append(i)
    sizes = Counter(examples[rows[0]].label for rows in groups.values())
    testable = [rows for rows in groups.values() if sizes[examples[rows[0]].label] > 1]
    if len(testable) < FOLDS:
        raise InputError("There are too few rows to hold any out; give more, or a --test file.")
    random = Random(seed)
    for _ in range(REPEATS):
        random.shuffle(testable)
        testable.sort(key=lambda rows: examples[rows[0]].label)
        for fold in range(FOLDS):
            test = {i for rows in testable[fold::FOLDS] for i in rows}
            yield Split([i for i in range(len(examples)) if i not in test], sorted(test))


def leaks(train: Sequence[Example], test: Sequence[Example]) -> int:
    known = {fingerprint(example.text) for example in train}
    return sum(fingerprint(example.text) in known for example in test)


def evaluate(
    train: Sequence[Example],
    test: Sequence[Example] | None,
    augment: Callable[[list[int], set[str]], list[Example]],
    classifiers: dict[str, Classifier],
    seed: int,
) -> Evaluation:
    """`augment` makes new rows from some training rows. It never sees the rows held out."""
    if len({example.label for example in train}) < 2:
        raise InputError("A classifier needs rows of two classes or more.")
    given = [Split(list(range(len(train))), list(range(len(test))))] if test else None
    splits, tested = given or list(folds(train, seed)), test or train
    answers: dict[str, tuple[list[str], list[str]]] = {name: ([], []) for name in classifiers}
    new_rows = 0
    for split in splits:
        old, texts = [train[i] for i in split.train], [tested[i].text for i in split.test]
        new = augment(split.train, set(map(fingerprint, texts)))
        new_rows += len(new)
        for name, classifier in classifiers.items():
            answers[name][0].extend(classifier(old + control_for(old, new), texts))
            answers[name][1].extend(classifier(old + new, texts))
    rows = [i for split in splits for i in split.test]
    truth = [tested[i].label for i in rows]
    comparisons = [compare(name, truth, *found, rows, seed) for name, found in answers.items()]
    return Evaluation(comparisons, len(set(rows)), len(splits), new_rows, leaks(train, test or []))


def control_for(old: Sequence[Example], new: Sequence[Example]) -> list[Example]:
    """As many repeated rows as there are new ones, class by class."""
    by_class: dict[str, list[Example]] = {}
    for example in old:
        by_class.setdefault(example.label, []).append(example)
    counts = Counter(example.label for example in new)
    return [rows[i % len(rows)] for label, rows in by_class.items() for i in range(counts[label])]


def compare(
    name: str,
    truth: list[str],
    control: list[str],
    augmented: list[str],
    rows: list[int],
    seed: int,
) -> Comparison:
    """A paired bootstrap over test rows. A row that several folds tested counts as one."""
    labels, codes = np.unique([truth, control, augmented], return_inverse=True)
    actual, *guessed = codes.reshape(3, -1)
    distinct, row = np.unique(rows, return_inverse=True)

    def scores(guess: np.ndarray, weight: np.ndarray) -> tuple[float, float, np.ndarray]:
        hits, wanted, said = (
            np.bincount(which, how_often, len(labels))
            for which, how_often in (
                (actual, weight * (guess == actual)),
                (actual, weight),
                (guess, weight),
            )
        )
        f1 = 200 * hits / np.maximum(wanted + said, 1)
        return 100 * hits.sum() / wanted.sum(), f1[wanted > 0].mean(), f1

    random, differences = np.random.default_rng(seed), []
    for _ in range(RESAMPLES):
        drawn = np.bincount(
            random.integers(len(distinct), size=len(distinct)), minlength=len(distinct)
        )
        before, after = (scores(guess, drawn[row])[:2] for guess in guessed)
        differences.append(np.subtract(after, before))
    low, high = np.quantile(differences, [0.025, 0.975], axis=0)
    old, new = (scores(guess, np.ones(len(rows))) for guess in guessed)
    accuracy, f1 = (Gain(*(round(float(v[i]), 2) for v in (old, new, low, high))) for i in (0, 1))
    by_class = {
        str(labels[i]): (round(float(old[2][i]), 2), round(float(new[2][i]), 2))
        for i in np.unique(actual)
    }
    return Comparison(name, accuracy, f1, by_class)
