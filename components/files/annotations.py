"""Cells that point into their row's text: BIO tags, or character offsets."""

import ast
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex

Bounds = tuple[int, int]
Phrase = tuple[str, ...]
LONGEST_PHRASE = 6
TAG = regex.compile(r"O|[BI]-\S+")


@dataclass(frozen=True)
class Annotation:
    """One cell, understood."""

    cell: Any
    items: list[Any]
    slots: list[Bounds]
    is_tags: bool

    def moved(self, old: str, new: str) -> Any:
        """The same cell for `new`, a text that holds each slot's words once."""
        places = [occurrences(old[start:end], new)[0] for start, end in self.slots]
        items: list[Any]
        if self.is_tags:
            tokens, items = token_bounds(new), ["O"] * len(new.split())
            for slot, place in zip(self.slots, places, strict=True):
                tags = [self.items[i] for i in covered(token_bounds(old), slot)]
                for i, tag in zip(covered(tokens, place), tags, strict=True):
                    items[i] = tag
        else:
            items = [
                item | {"start": start, "end": end}
                if isinstance(item, dict)
                else [start, end, *item[2:]]
                for item, (start, end) in zip(self.items, places, strict=True)
            ]
        if not isinstance(self.cell, str):
            return items
        if not self.cell.lstrip().startswith("["):
            return " ".join(items)
        return repr(items) if self.cell.count("'") > self.cell.count('"') else json.dumps(items)


def annotation(cell: Any, text: str) -> Annotation | None:
    """None if the cell is no annotation, or does not fit the text."""
    items, tokens = items_of(cell), token_bounds(text)
    if not items:
        return None
    if are_tags(items):
        fits = len(items) == len(tokens)
        return Annotation(cell, items, tagged(items, tokens), is_tags=True) if fits else None
    slots = [bounds_of(item) for item in items]
    fits = all(0 <= start < end <= len(text) for start, end in slots)
    return Annotation(cell, items, slots, is_tags=False) if fits else None


def is_annotation(cell: Any, text: str) -> bool:
    """Whether this cell shows that its column holds annotations."""
    if isinstance(cell, str) and not regex.match(r"\s*(?:\[|O |[BI]-\S+ )", cell):
        return False
    items = items_of(cell)
    if items and are_tags(items):
        return set(items) != {"O"}
    return bool(items and annotation(cell, text))


def items_of(cell: Any) -> list[Any]:
    if isinstance(cell, list | tuple | np.ndarray):
        return list(cell)
    if not isinstance(cell, str):
        return []
    if cell.lstrip().startswith("["):
        # A CSV cell holds a list as JSON, or as pandas prints it.
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(parse(cell.strip()))
    return cell.split()


def are_tags(items: Sequence[Any]) -> bool:
    return all(isinstance(item, str) and TAG.fullmatch(item) for item in items)


def bounds_of(item: Any) -> Bounds:
    match item:
        case {"start": int(start), "end": int(end)} | [int(start), int(end), str(), *_]:
            return start, end
    return 0, 0


def tagged(tags: Sequence[str], tokens: Sequence[Bounds]) -> list[Bounds]:
    slots: list[Bounds] = []
    for before, tag, token in zip(["O", *tags], tags, tokens, strict=False):
        if tag.startswith("I-") and before[2:] == tag[2:]:
            slots[-1] = (slots[-1][0], token[1])
        elif tag != "O":
            slots.append(token)
    return slots


def token_bounds(text: str) -> list[Bounds]:
    return [token.span() for token in regex.finditer(r"[^\s\x1c-\x1f]+", text)]


def covered(tokens: Sequence[Bounds], slot: Bounds) -> list[int]:
    return [i for i, (start, end) in enumerate(tokens) if start < slot[1] and slot[0] < end]


def is_clear_in(new: str, old: str, slot: Bounds) -> bool:
    """Whether `new` holds the slot once, with no punctuation joined to it that `old` lacked."""
    places = occurrences(old[slice(*slot)], new)
    return len(places) == 1 and (stands_alone(places[0], new) or not stands_alone(slot, old))


def stands_alone(slot: Bounds, text: str) -> bool:
    return not (text[: slot[0]][-1:] + text[slot[1] :][:1]).strip()


def occurrences(value: str, text: str) -> list[Bounds]:
    return [found.span() for found in regex.finditer(rf"(?<!\w){regex.escape(value)}(?!\w)", text)]


def phrase(text: str) -> Phrase:
    return tuple(regex.findall(r"\w+", text.casefold()))


def unmarked_phrases(new: str, old: str, slots: Sequence[Bounds]) -> set[Phrase]:
    """Every short run of words in `new` that lies outside the slots that it took from `old`."""
    for start, end in (place for slot in slots for place in occurrences(old[slice(*slot)], new)):
        new = new[:start] + "\0" * (end - start) + new[end:]
    return {
        part[start : start + length]
        for part in map(phrase, new.split("\0"))
        for start in range(len(part))
        for length in range(1, LONGEST_PHRASE + 1)
    }
