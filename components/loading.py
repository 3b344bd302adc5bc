"""Loads the chosen models into this process, each when it is first needed."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from components.models.encoder import Encoder
from components.models.entities import Entities
from components.models.generator import Generator
from components.models.matcher import Matcher
from components.models.msfnet import MEANING
from components.models.precision import Hardware
from components.pipeline import Pipeline
from components.plan import Plan
from components.protocols import Models
from components.retriever import Retriever, shapes
from components.settings import ModelChoice

PAIRS_AT_ONCE = 512


class Loader:
    def __init__(self, choice: ModelChoice) -> None:
        self.choice, self.hardware = choice, Hardware.choose(choice.device)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.choice.encoders()[1], self.hardware)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.choice.msfnet, self.hardware)

    @cached_property
    def models(self) -> Models:
        self.choice.check_encoders()
        # The largest first: its fp32 weights are gone again before the others arrive.
        generator = Generator.load(self.choice.generator, self.hardware)
        entities = Entities(self.hardware, self.choice.spacy_model)
        nlp = entities.nlp
        tagger = (lambda text: [token.pos_ for token in nlp(text)]) if nlp else shapes
        retriever = Retriever(self.choice.exemplars, self.encoder, tagger)
        return Models(entities, self.encoder, retriever, generator, self.matcher)

    def pipeline(self, plan: Plan) -> Pipeline:
        return Pipeline(self.models, plan)

    def match(self, pairs: Iterable[tuple[str, str]]) -> Iterator[float]:
        """The chance that each pair means the same. A pair with an empty text scores 0."""
        pairs = iter(pairs)
        while batch := list(islice(pairs, PAIRS_AT_ONCE)):
            texts = list(dict.fromkeys(text for pair in batch for text in pair))
            encoded = dict(zip(texts, self.encoder.encode(texts), strict=True))
            scores = self.matcher.score([(encoded[a], encoded[b]) for a, b in batch], MEANING)
            for (a, b), score in zip(batch, scores, strict=True):
                yield score if a.strip() and b.strip() else 0.0
