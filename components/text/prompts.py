"""The three prompts. A change here needs a retrained generator and a new model format."""

from collections.abc import Sequence
from random import Random

import regex

from components.text.masking import KEY, MAX_KEYS, Key, Masked, key_name, mask, recased
from components.text.spans import Span, merge
from components.text.words import WORD, is_function_word

SPELLABLE = regex.compile(r"""[A-Za-z0-9 $€£%&@#'".,:/+-]{1,32}""")
KEYWORD_GAP = (3, 10)


def paraphrase_prompt(source: Masked) -> str:
    return f"Paraphrase: {quietened(source)}{legend(source.keys)}"


def invent_prompt(name: str | None, rows: Sequence[Masked]) -> tuple[str, Masked]:
    """The prompt, and its rows as one masked text from which to fill an answer's masks."""
    shown: list[Masked] = []
    keys: dict[int, Key] = {}
    for row in rows:
        if len(keys) + len(row.keys) <= MAX_KEYS:
            shown.append(row.renumbered(len(keys)))
            keys |= shown[-1].keys
    about = f"about {name}" if name else "like these"
    prompt = f"Write another message {about}: {' | '.join(map(quietened, shown))}{legend(keys)}"
    return prompt, Masked(" | ".join(row.text for row in shown), keys)


def mcpg_prompt(source: Masked) -> str:
    """The keywords in order, with a blank wherever words are left out."""
    pieces: list[str] = []
    for position, piece in enumerate(KEY.split(source.text)):
        if position % 2:
            pieces.append(f"{key_name(int(piece))} ({shown(source.keys[int(piece)])})")
        elif WORD.search(piece):
            pieces.append(f"[BLANK_{position // 2}]")
    style = "lower case" if source.in_own_case("Aa") != "Aa" else "sentence"
    return f"Fill in the {style}: {' '.join(pieces)}"


def with_keywords(text: str, spans: Sequence[Span], random: Random) -> Masked:
    """MCPG's keywords: every protected span, and a content word every 3 to 10 words."""
    keywords = list(spans)
    wait = random.randint(0, KEYWORD_GAP[0])
    for word in WORD.finditer(text):
        wait -= 1
        if wait < 0 and not is_function_word(word[0]) and len(keywords) < MAX_KEYS:
            keywords.append(Span(*word.span(), "word"))
            wait = random.randint(*KEYWORD_GAP) - 1
    return mask(text, merge(text, keywords))


def label_name(label: str) -> str | None:
    """The label in words, or None for a number or a code such as `LABEL_3`."""
    parts = regex.findall(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]*", label)
    empty = ("label", "class", "intent", "category", "cat", "topic", "cluster", "type", "id")
    meaningful = [part for part in parts if len(part) > 2 and part.lower() not in empty]
    return " ".join(parts).lower() if meaningful and len(parts) <= 10 else None


def legend(keys: dict[int, Key]) -> str:
    entries = ", ".join(f"{key_name(index)} = {shown(key)}" for index, key in keys.items())
    return f" ({entries})" if keys else ""


def shown(key: Key) -> str:
    return key.value if SPELLABLE.fullmatch(key.value) else key.kind


def quietened(source: Masked) -> str:
    """T5 spells capitals letter by letter, so a shouted text goes in lower case."""
    text = " ".join(source.text.split())
    return recased(text, str.lower) if source.wording.isupper() else text
