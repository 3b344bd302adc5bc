"""Picks a varied subset of the candidates that passed."""

from collections import Counter

import torch

from components.drafts import Draft
from components.models.encoder import vectors_of
from components.records import Candidate

MARGIN_WEIGHT, ENOUGH_MARGIN, SCORE_WEIGHT, LIKENESS_WEIGHT = 1.0, 0.4, 0.3, 0.7


def select(draft: Draft) -> list[Candidate]:
    """The quota and a few spares, best first: sure of their label, and unlike each other."""
    if not draft.passed:
        return []
    vectors = vectors_of([each.encoded for each in draft.passed])
    merit = torch.tensor(
        [
            MARGIN_WEIGHT * min(each.margin, ENOUGH_MARGIN)
            + SCORE_WEIGHT * (each.candidate.score or 0)
            for each in draft.passed
        ]
    )
    likeness, owed = vectors @ draft.source.vector, Counter(draft.shares)
    left, chosen = list(range(len(draft.passed))), list[Candidate]()
    while left and len(chosen) <= draft.task.quota * 1.25:
        worth = (merit - LIKENESS_WEIGHT * likeness).tolist()
        best = max(left, key=lambda i: (owed[draft.passed[i].candidate.method] > 0, worth[i]))
        left.remove(best)
        chosen.append(draft.passed[best].candidate)
        owed[chosen[-1].method] -= 1
        likeness = torch.maximum(likeness, vectors @ vectors[best])
    return chosen
