"""A trained MSF-Net, ready to score pairs."""

from collections.abc import Sequence

import regex
import torch
from torch import Tensor

from components.batching import like_lengths
from components.models.folder import Trained
from components.models.msfnet import MSFNet, Sentence, Shape
from components.models.precision import Hardware
from components.protocols import Encoded
from components.text.words import words

BATCH_TOKENS = 2000
HAN = regex.compile(r"\p{Han}")


class Matcher:
    def __init__(self, trained: Trained, hardware: Hardware) -> None:
        config = trained.config
        self.shape, self.ids = Shape(**config["shape"]), word_ids(config["words"])
        self.network = MSFNet(self.shape).eval().to(hardware.device)
        self.network.load_state_dict(trained.weights())

    @torch.inference_mode()
    def score(self, pairs: Sequence[tuple[Encoded, Encoded]], question: int) -> list[float]:
        """For each pair, the chance that its texts share their MEANING, or their INTENT."""
        states = {e.text: None if self.shape.static else e.states for pair in pairs for e in pair}
        read = {text: sentence(text, each, self.ids) for text, each in states.items()}
        scores: dict[int, float] = {}
        lengths = [max(len(read[each.text].tokens) for each in pair) for pair in pairs]
        for batch in like_lengths(lengths, BATCH_TOKENS):
            sides = ([read[pairs[i][side].text] for i in batch] for side in (0, 1))
            chances = self.network(*sides)[:, question].sigmoid()
            scores.update(zip(batch, chances.tolist(), strict=True))
        return [round(scores[i], 4) for i in range(len(pairs))]


def word_ids(vocabulary: str) -> dict[str, int]:
    return {word: index for index, word in enumerate(vocabulary.split(), start=1)}


def terms(text: str) -> list[str]:
    """Chinese has no spaces between words, so each of its characters counts as one."""
    return words(HAN.sub(r" \g<0> ", text))


def sentence(text: str, states: Tensor | None, ids: dict[str, int]) -> Sentence:
    return Sentence(torch.tensor([ids.get(term, 0) for term in terms(text)] or [0]), states)
