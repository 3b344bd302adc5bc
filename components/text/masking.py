"""Swaps protected spans for `[KEY_i]`, and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from components.text.spans import Span

KEY = regex.compile(r"\[KEY_(\d+)\]")
MAX_KEYS = 10


class Key(NamedTuple):
    value: str
    kind: str


@dataclass(frozen=True)
class Masked:
    text: str
    keys: dict[int, Key]

    def restore(self, text: str) -> str:
        values = {key_name(index): key.value for index, key in self.keys.items()}
        return KEY.sub(lambda key: values.get(key[0], key[0]), text)

    def renumbered(self, first: int) -> "Masked":
        """The same text with its keys counted from `first`, wrapping round at the limit."""
        new = {old: (first + i) % MAX_KEYS for i, old in enumerate(self.keys)}
        text = KEY.sub(lambda key: key_name(new[int(key[1])]), self.text)
        return Masked(text, {new[old]: key for old, key in self.keys.items()})

    @property
    def wording(self) -> str:
        """What a paraphrase may change."""
        return KEY.sub("", self.text)

    def in_own_case(self, text: str) -> str:
        """`text` in lower case, in capitals or as a sentence, as this text is written."""
        if self.wording.isupper() and len(self.wording.strip()) > 1:
            return text.upper()
        if self.wording.islower() and not self.opens_with_capital_key:
            return recased(text, str.lower)
        if self.restore(self.text)[:1].isupper():
            return regex.sub(r"^\p{Ll}|\bi\b(?!\.)", lambda letter: letter[0].upper(), text)
        return text

    @property
    def opens_with_capital_key(self) -> bool:
        return bool(KEY.match(self.text)) and self.restore(self.text)[:1].isupper()


def key_name(index: int) -> str:
    return f"[KEY_{index}]"


def keys_in(text: str) -> list[int]:
    return [int(index) for index in KEY.findall(text)]


def mask(text: str, spans: Sequence[Span]) -> Masked:
    pieces, position = [], 0
    for index, span in enumerate(spans):
        pieces += [text[position : span.start], key_name(index)]
        position = span.end
    keys = {i: Key(text[span.start : span.end], span.kind) for i, span in enumerate(spans)}
    return Masked("".join(pieces) + text[position:], keys)


def recased(text: str, change: Callable[[str], str]) -> str:
    return regex.sub(r"(?i)\[key_", "[KEY_", change(text))
