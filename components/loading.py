"""Loads the chosen models into this process, each when it is first needed.

Their libraries take seconds to import, so a process imports only those of the models it uses.
"""

from functools import cached_property, partial

from components.memory import collector_paused
from components.models.folder import Trained
from components.models.matcher import Matcher
from components.models.precision import Hardware
from components.protocols import EntityFinder, TextEncoder, TextGenerator
from components.retriever import Exemplars, Retriever, parts_of_speech, shapes
from components.settings import ModelChoice


class Loader:
    def __init__(self, choice: ModelChoice) -> None:
        self.choice, self.hardware = choice, Hardware.choose(choice.device)

    @cached_property
    @collector_paused()
    def entities(self) -> EntityFinder:
        from components.models.entities import Entities

        return Entities(self.hardware, self.choice.spacy_model)

    @cached_property
    def encoder(self) -> TextEncoder:
        return self.named_encoder(self.choice.encoder)

    @collector_paused()
    def named_encoder(self, name: str) -> TextEncoder:
        from components.models.encoder import Encoder

        return Encoder(name, self.hardware)

    @cached_property
    def exemplars(self) -> Exemplars:
        if isinstance(given := self.choice.exemplars, Trained):
            return Exemplars.load(given)
        return Exemplars.encode(given, self.named_encoder(self.choice.generator.config["encoder"]))

    @cached_property
    def retriever(self) -> Retriever:
        name, exemplars = self.choice.spacy_model, self.exemplars if self.choice.exemplars else None
        tagger = partial(parts_of_speech, name) if name else shapes
        return Retriever(exemplars, tagger, gpu=self.hardware.device.type == "cuda")

    @cached_property
    @collector_paused()
    def generator(self) -> TextGenerator:
        from components.models.checkpoint import Checkpoint
        from components.models.generator import Generator

        self.choice.check_encoders()
        return Generator(Checkpoint.of(self.choice.generator), self.hardware)

    @cached_property
    def classifier(self) -> Matcher:
        return Matcher(self.choice.msfnet, self.hardware)
