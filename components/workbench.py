"""What the methods share while they work on one chunk."""

from collections.abc import Iterable
from random import Random

import regex

from components.classes import Classes
from components.protocols import Encoded, Models
from components.settings import Settings


class Workbench:
    def __init__(self, models: Models, classes: Classes, settings: Settings, chunk: int) -> None:
        self.models, self.classes, self.settings = models, classes, settings
        self.keep = [regex.compile(pattern) for pattern in settings.keep]
        self.random = Random(f"{settings.seed}/{chunk}")
        self.encoded = {row.text: row for rows in classes.rows.values() for row in rows}

    def seed(self) -> int:
        return self.random.getrandbits(32)

    def encode(self, texts: Iterable[str]) -> list[Encoded]:
        """Each text is encoded once, however many checks ask for it."""
        texts = list(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in self.encoded]:
            self.encoded.update(zip(new, self.models.encoder.encode(new), strict=True))
        return [self.encoded[text] for text in texts]
