"""Rasa's inline entities, `[Oslo](city)`, to and from character offsets."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import regex

Entity = dict[str, Any]
ENTITY = regex.compile(
    r"\[(?P<text>[^\[\]]+)\]"
    r"(?:\((?P<entity>[^:)]+)(?::(?P<value>[^)]+))?\)|(?P<json>\{[^}]+\}|\[\s*\{[^\]]*\}\s*\]))"
)


def unmarked(example: str) -> tuple[str, list[Entity]]:
    """Raises ValueError if an entity's JSON is broken."""
    text, entities, position = "", [], 0
    for found in ENTITY.finditer(example):
        text += example[position : found.start()]
        bounds = {"start": len(text), "end": len(text) + len(found["text"])}
        short = {name: found[name] for name in ("entity", "value") if found[name]}
        notes = json.loads(found["json"]) if found["json"] else short
        entities += [{**note, **bounds} for note in (notes if isinstance(notes, list) else [notes])]
        text, position = text + found["text"], found.end()
    return text + example[position:], entities


def marked(text: str, entities: Sequence[Entity]) -> str:
    def bounds(entity: Entity) -> tuple[int, int]:
        return entity["start"], entity["end"]

    for (start, end), same in groupby(sorted(entities, key=bounds, reverse=True), bounds):
        notes = [{k: v for k, v in each.items() if k not in ("start", "end")} for each in same]
        note = json.dumps(notes if notes[1:] else notes[0], ensure_ascii=False, default=str)
        if [*map(list, notes)] == [["entity"]] and regex.fullmatch("[^:)]+", notes[0]["entity"]):
            note = f"({notes[0]['entity']})"
        text = f"{text[:start]}[{text[start:end]}]{note}{text[end:]}"
    return text
