"""Turns pairs and labelled rows into what MSF-Net learns from."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import sqrt
from random import Random
from typing import NamedTuple

from torch import Tensor

from components.protocols import INTENT, MEANING
from components.retriever import nearest
from components.training.corpus import Corpus
from components.training.near_misses import near_miss

ROWS_A_CLASS, PAIRS_A_SOURCE, NEIGHBOURS = 8, 8, 12


class Judgement(NamedTuple):
    a: str
    b: str
    question: int
    same: bool


Embedder = Callable[[Sequence[str]], Tensor]


def draw_judgements(
    corpora: Sequence[Corpus], texts: int, embed: Embedder, random: Random
) -> list[Judgement]:
    """Judgements on about `texts` distinct texts, since encoding those is the main cost."""
    sizes = [sqrt(len(c) if c.pairs or c.classes else 0) for c in corpora]
    found: list[Judgement] = []
    for corpus, size in zip(corpora, sizes, strict=True):
        budget = round(texts * size / (sum(sizes) or 1))
        found += from_pairs(corpus.pairs, budget, embed, random)
        found += from_classes(corpus.classes, budget, embed, random)
    return list(dict.fromkeys(found))


def from_pairs(
    pairs: Sequence[tuple[str, str, bool]], budget: int, embed: Embedder, random: Random
) -> Iterator[Judgement]:
    chosen = some_sources(pairs, budget, random)
    made = made_misses(chosen, embed, random) if all(same for _, _, same in pairs) else None
    for a, partners in chosen.items():
        alike, unlike = ([b for b, same in partners if same == wanted] for wanted in (True, False))
        unlike = next(made) if made else unlike
        yield from (Judgement(a, b, MEANING, b in alike) for b in alike + unlike)
        yield from (Judgement(b, c, MEANING, True) for b, c in pairwise(alike))
        yield from (Judgement(random.choice(alike), b, MEANING, False) for b in unlike if alike)
        if alike and random.random() < 0.1:
            yield Judgement(a, a, MEANING, True)


def made_misses(
    chosen: dict[str, list[tuple[str, bool]]], embed: Embedder, random: Random
) -> Iterator[list[str]]:
    """For each source of a file that holds only paraphrases, texts that mean something else."""
    sources = list(chosen)
    vectors = embed(sources)
    for a, vector, near in zip(
        sources, vectors, nearest(vectors, vectors, NEIGHBOURS), strict=True
    ):
        # The edit is made to a rewording, so shared words alone do not give a miss away.
        related = [sources[i] for i in near if sources[i] != a] or [a]
        misses = [miss for b, _ in chosen[a] if (miss := near_miss(b, related, random))]
        # A close neighbour may well mean the same; one further off does not.
        apart = [sources[i] for i in near if vectors[i] @ vector < 0.7]
        if apart and random.random() < 0.2:
            misses.append(chosen[random.choice(apart[:3])][0][0])
        yield misses


def some_sources(
    pairs: Sequence[tuple[str, str, bool]], budget: int, random: Random
) -> dict[str, list[tuple[str, bool]]]:
    by_source = defaultdict(list)
    for a, b, same in random.sample(pairs, len(pairs)):
        by_source[a].append((b, same))
    chosen = {}
    for a in random.sample(list(by_source), len(by_source)):
        if budget > 0:
            chosen[a] = by_source[a][:PAIRS_A_SOURCE]
            budget -= 1 + 2 * len(chosen[a])
    return chosen


def from_classes(
    classes: dict[str, list[str]], budget: int, embed: Embedder, random: Random
) -> Iterator[Judgement]:
    """Each row against its nearest rows, in its class and out of it, as in use."""
    each = max(ROWS_A_CLASS, budget // max(len(classes), 1))
    labels: dict[str, str] = {}
    for label in random.sample(list(classes), len(classes)):
        if len(labels) < budget and len(rows := classes[label]) > 1:
            labels |= dict.fromkeys(random.sample(rows, min(each, len(rows))), label)
    texts = list(labels)
    if len(set(labels.values())) < 2:
        return
    vectors = embed(texts)
    for a, near in zip(texts, nearest(vectors, vectors, 4 * NEIGHBOURS), strict=True):
        others = [texts[i] for i in near if texts[i] != a]
        inside = [b for b in others if labels[b] == labels[a]][:5]
        outside = [b for b in others if labels[b] != labels[a]][:5]
        if inside and outside:
            yield Judgement(a, random.choice(inside), INTENT, True)
            yield Judgement(a, random.choice(outside), INTENT, False)
        if outside and random.random() < 0.3:
            yield Judgement(a, random.choice(outside), MEANING, False)
