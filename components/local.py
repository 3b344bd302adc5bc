"""Jobs that fit in memory, run in the calling thread: for Python callers and for the service."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from components.batching import groups
from components.merge import Merge, Settled
from components.pipeline import Pipeline
from components.plan import Plan, cut_chunks, make_plan
from components.protocols import MEANING, Models
from components.records import Harvest
from components.settings import Settings
from components.source import Source

PAIRS_AT_ONCE = 512


class HeldMerge(Merge):
    """Settles once, however often it is read."""

    def __init__(self, source: Source, plan: Plan, harvests: list[Harvest]) -> None:
        super().__init__(source, plan, lambda: harvests)
        self.held = list(super().settled())

    def settled(self) -> Iterator[Settled]:
        return iter(self.held)


def augment(models: Models, source: Source, plan: Plan) -> Merge:
    chunks = list(cut_chunks(plan, source))
    return HeldMerge(source, plan, list(map(Pipeline(models, plan).run, chunks)) if chunks else [])


def paraphrase(models: Models, texts: Sequence[str], settings: Settings) -> Merge:
    source = Source.of_texts(texts)
    return augment(models, source, make_plan(source, settings))


def results(merge: Merge, explain: bool = False) -> list[dict[str, Any]]:
    """The paraphrases of each text, as JSON gives them."""
    found = []
    for cells, outcome in merge.settled():
        result = cells | {"paraphrases": [{"text": c.text, "score": c.score} for c in outcome.kept]}
        if outcome.skipped:
            result["skipped"] = outcome.skipped
        if explain:
            rejected = [
                {"text": c.text, "score": c.score, "reason": c.reason} for c in outcome.rejected
            ]
            result |= {"spans": outcome.spans, "rejected": rejected}
        found.append(result)
    return found


def match(models: Models, pairs: Iterable[tuple[str, str]]) -> Iterator[float]:
    """The chance that each pair means the same. A pair with an empty text scores 0."""
    for batch in groups(pairs, PAIRS_AT_ONCE):
        texts = list(dict.fromkeys(text for pair in batch for text in pair))
        encoded = dict(zip(texts, models.encoder.encode(texts), strict=True))
        scores = models.classifier.score([(encoded[a], encoded[b]) for a, b in batch], MEANING)
        for (a, b), score in zip(batch, scores, strict=True):
            yield score if a.strip() and b.strip() else 0.0
