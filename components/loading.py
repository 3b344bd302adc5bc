"""Loads the chosen models into this process, each when it is first needed."""

from functools import cached_property

from components.models.checkpoint import Checkpoint
from components.models.encoder import Encoder
from components.models.entities import Entities, load_spacy
from components.models.folder import Trained
from components.models.generator import Generator
from components.models.matcher import Matcher
from components.models.precision import Hardware
from components.retriever import Exemplars, Retriever, shapes
from components.settings import ModelChoice


class Loader:
    def __init__(self, choice: ModelChoice) -> None:
        self.choice, self.hardware = choice, Hardware.choose(choice.device)

    @cached_property
    def entities(self) -> Entities:
        return Entities(self.hardware, self.choice.spacy_model)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.choice.encoder, self.hardware)

    @cached_property
    def exemplars(self) -> Exemplars:
        if isinstance(given := self.choice.exemplars, Trained):
            return Exemplars.load(given)
        return Exemplars.encode(
            given, Encoder(self.choice.generator.config["encoder"], self.hardware)
        )

    @cached_property
    def retriever(self) -> Retriever:
        nlp = load_spacy(self.choice.spacy_model)
        tagger = (lambda text: [token.pos_ for token in nlp(text)]) if nlp else shapes
        exemplars = self.exemplars if self.choice.exemplars else None
        return Retriever(exemplars, tagger, gpu=self.hardware.device.type == "cuda")

    @cached_property
    def generator(self) -> Generator:
        self.choice.check_encoders()
        return Generator(Checkpoint.of(self.choice.generator), self.hardware)

    @cached_property
    def classifier(self) -> Matcher:
        return Matcher(self.choice.msfnet, self.hardware)
