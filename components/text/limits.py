"""Which texts can be augmented."""

from collections.abc import Iterable
from functools import cache

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from components.errors import InputError

MAX_TEXT, MAX_SENTENCE = 5000, 400  # characters
MAX_MATCHED = 1200  # the encoder reads no further than 384 tokens
LEAST_ENGLISH_ODDS = 0.02
SURELY_ENGLISH = frozenset(["the", "and", "with", "from", "please", "what", "where", "how", "you"])


def is_usable(text: str) -> bool:
    return size_fault(text) is None


def text_fault(text: str) -> str | None:
    return size_fault(text) or (None if is_english(text) else "not_english")


def size_fault(text: str) -> str | None:
    if len(text) > MAX_TEXT:
        return "too_long"
    if regex.search(r"\p{Cs}", text):
        return "broken_unicode"
    return None if text.strip() else "empty"


def check_pairs(pairs: Iterable[tuple[str, str]]) -> None:
    for number, pair in enumerate(pairs, start=1):
        if any(len(text) > MAX_MATCHED or not is_usable(f"{text}.") for text in pair):
            raise InputError(
                f"Pair {number} cannot be scored; give valid Unicode of up to "
                f"{MAX_MATCHED:,} characters a text."
            )


def is_english(text: str) -> bool:
    """Errs towards English: short texts and foreign names mislead a language identifier."""
    if SURELY_ENGLISH & set(text.lower().split()):
        return True
    ranked = identifier().rank(text)
    return bool(dict(ranked)["en"] >= LEAST_ENGLISH_ODDS * ranked[0][1])


@cache
def identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
