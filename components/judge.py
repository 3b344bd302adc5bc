"""Whether a new text belongs to its class."""

from collections.abc import Sequence
from typing import NamedTuple

from components.protocols import INTENT, Encoded
from components.records import Candidate
from components.workbench import Workbench

LABEL_MARGIN = 0.1
SAME_INTENT, INTENT_NEIGHBOURS = 0.35, 2


class Claim(NamedTuple):
    candidate: Candidate
    label: str | None
    margin: float = LABEL_MARGIN  # the least by which its class must be the nearest


class Judged(NamedTuple):
    candidate: Candidate
    encoded: Encoded
    margin: float


def judge(claims: Sequence[Claim], bench: Workbench) -> list[Judged]:
    """Gives a candidate that fails its reason.

    One with no score has no source to mean the same as, so MSF-Net compares its intent with that
    of the nearest rows of its class.
    """
    encoded = bench.encode(claim.candidate.text for claim in claims)
    margins = bench.classes.margins(encoded, [claim.label for claim in claims])
    unscored, pairs = [], []
    for (candidate, label, least), text, margin in zip(claims, encoded, margins, strict=True):
        if margin < least:
            candidate.reason = "nearer_another_class"
        elif candidate.score is None and label is not None:
            rows = bench.classes.neighbours(label, text, INTENT_NEIGHBOURS)
            unscored.append((candidate, len(rows)))
            pairs += [(row, text) for row in rows]
    scores = iter(bench.models.classifier.score(pairs, INTENT))
    for candidate, count in unscored:
        candidate.score = score = max(next(scores) for _ in range(count))
        candidate.reason = "other_intent" if score < SAME_INTENT else None
    return list(map(Judged, (claim.candidate for claim in claims), encoded, margins))
