"""A trained MSF-Net, ready to score pairs."""

from collections.abc import Sequence

import torch

from components.batching import like_lengths
from components.models.folder import Trained
from components.models.msfnet import MSFNet, Sentence, Shape
from components.models.precision import Hardware
from components.protocols import Encoded
from components.text.words import words

BATCH_TOKENS = 2000


class Matcher:
    def __init__(self, trained: Trained, hardware: Hardware) -> None:
        config = trained.config
        self.shape, self.ids = Shape(**config["shape"]), word_ids(config["words"])
        self.network = MSFNet(self.shape).eval().to(hardware.device)
        self.network.load_state_dict(trained.weights())

    @torch.inference_mode()
    def score(self, pairs: Sequence[tuple[Encoded, Encoded]], question: int) -> list[float]:
        """For each pair, the chance that its texts share their MEANING, or their INTENT."""
        read = {e.text: sentence(e, self.ids, self.shape.static) for pair in pairs for e in pair}
        scores: dict[int, float] = {}
        lengths = [max(len(a.states), len(b.states)) for a, b in pairs]
        for batch in like_lengths(lengths, BATCH_TOKENS):
            sides = ([read[pairs[i][side].text] for i in batch] for side in (0, 1))
            chances = self.network(*sides)[:, question].sigmoid()
            scores.update(zip(batch, chances.tolist(), strict=True))
        return [round(scores[i], 4) for i in range(len(pairs))]


def word_ids(vocabulary: str) -> dict[str, int]:
    return {word: index for index, word in enumerate(vocabulary.split(), start=1)}


def sentence(encoded: Encoded, ids: dict[str, int], static: bool) -> Sentence:
    known = torch.tensor([ids.get(word, 0) for word in words(encoded.text)] or [0])
    return Sentence(known, None if static else encoded.states)
