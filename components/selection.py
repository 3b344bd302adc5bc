"""Picks a varied subset of the candidates that passed."""

from collections import Counter

import torch

from components.drafts import Draft
from components.judge import Judged
from components.protocols import vectors_of
from components.records import Candidate

ENOUGH_MARGIN, INTENT_WEIGHT, LIKENESS_WEIGHT = 0.4, 0.3, 0.7
SPARE_SHARE = 0.25


def select(draft: Draft) -> list[Candidate]:
    """The quota and a few spares, best first: sound, and unlike each other."""
    if not (passed := draft.passed):
        return []
    vectors = vectors_of([each.encoded for each in passed])
    merits = torch.tensor([merit(each) for each in passed])
    # An invented row should stand apart from its source; a paraphrase should not.
    invented = torch.tensor([each.candidate.method == "invent" for each in passed])
    likeness = vectors @ draft.source.vector * invented
    left, chosen, owed = list(range(len(passed))), list[Candidate](), Counter(draft.shares)
    while left and len(chosen) <= draft.task.quota * (1 + SPARE_SHARE):
        worth = (merits - LIKENESS_WEIGHT * likeness).tolist()
        best = max(left, key=lambda i: (owed[passed[i].candidate.method] > 0, worth[i]))
        left.remove(best)
        chosen.append(passed[best].candidate)
        owed[chosen[-1].method] -= 1
        likeness = torch.maximum(likeness, vectors @ vectors[best])
    return chosen


def merit(judged: Judged) -> float:
    weight = INTENT_WEIGHT if judged.candidate.method == "invent" else 1.0
    return min(judged.margin, ENOUGH_MARGIN) + weight * (judged.candidate.score or 0)
