"""T5's tokenizer, taught to read and write masks."""

from collections.abc import Sequence

import regex
import torch
from torch import Tensor
from transformers import AutoTokenizer

from components.models.hub import loading
from components.text.masking import KEY, key_name

# flan-t5 has unlearnt its sentinel tokens but copies rare names well, so each key goes in as one.
# Accented words are always masked, so these never come from a user's text.
STAND_INS = (
    "Köln", "Düsseldorf", "Nürnberg", "München", "Zürich",
    "Müller", "Montréal", "România", "Timișoara", "Constanța",
)  # fmt: skip
STAND_IN = regex.compile("|".join(STAND_INS))
TYPOGRAPHY = str.maketrans("‘’“”", "''\"\"")
PAD, END, UNKNOWN = 0, 1, 2


class Vocabulary:
    def __init__(self, base_model: str) -> None:
        with loading(base_model):
            self.tokenizer = AutoTokenizer.from_pretrained(base_model).backend_tokenizer

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [found.ids for found in self.tokenizer.encode_batch([spelt(t) for t in texts])]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return [masked(text) for text in self.tokenizer.decode_batch(rows)]


def spelt(text: str) -> str:
    text = KEY.sub(lambda key: f" {STAND_INS[int(key[1])]}", text.translate(TYPOGRAPHY))
    text = regex.sub(rf"(?<={STAND_IN.pattern})(?=\w)", " ", text)
    return " ".join(regex.sub(r"\[BLANK_\d+\]", "___", text).split())


def masked(text: str) -> str:
    text = STAND_IN.sub(lambda name: key_name(STAND_INS.index(name[0])), text)
    return regex.sub(r"(?<=\() | (?=[,.?!](?:\s|$))", "", text).strip()


def padded(rows: Sequence[Sequence[int]], fill: int = PAD) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[fill] * (width - len(row))] for row in rows])
