"""Checks on a candidate's wording that need no model. Each names its reason, or returns None."""

from collections import Counter
from itertools import combinations, pairwise

import regex

from components.text.masking import KEY, Masked, key_name, keys_in
from components.text.spans import find_spans
from components.text.words import is_function_word, rewording, words

MIN_REWORDING = 0.25
NEGATIONS = frozenset(
    "not no never neither none nothing nobody noone nowhere without hardly barely".split()
)
NEGATING_PREFIXES = ("un", "dis", "de", "in", "im", "non")
# Pieces of a prompt or of a mask's stand-in, and letters stuck to a mask.
DEBRIS = regex.compile(r"[|=]|__|(?![A-Za-z])\p{L}|\]\w| n't")
CLAUSE_BREAK = regex.compile(
    r"(?i)[,;:.?!]|\b(?:but|and|because|so|since|when|while|after|before|if|until|(?:al)?though)\b"
)
DETERMINERS = frozenset("my our your his her their the a an this that".split())
ROLES = {"from": "from", "to": "to", "into": "to", "onto": "to", "towards": "to", "toward": "to"}
ROLES |= {word: word for word in "of by for with at on in before after until".split()}


def paraphrase_fault(source: Masked, text: str) -> str | None:
    """Why `text`, still masked, cannot stand for `source`."""
    if Counter(keys_in(text)) != Counter(keys_in(source.text)):
        return "span_lost"
    if adds_fact(source, text):
        return "fact_added"
    if changes_negation(words(source.text), words(text)) or moves_negation(source.text, text):
        return "negation_changed"
    if changes_roles(source, text):
        return "roles_changed"
    if rewording(source.text, text) < MIN_REWORDING:
        return "not_reworded"
    return garble(text) or echo(source, text)


def invention_fault(shown: Masked, text: str) -> str | None:
    """Why `text`, still masked, is no new row beside the rows of its prompt."""
    if not set(keys_in(text)) <= set(shown.keys):
        return "unknown_mask"
    if regex.search(r"\d", KEY.sub("", text)):
        return "fact_added"
    if min(rewording(row, text) for row in shown.text.split(" | ")) < MIN_REWORDING:
        return "not_reworded"
    return garble(text) or echo(shown, text)


def echo(source: Masked, text: str) -> str | None:
    """Finds "two nights nights", where a span meets its own last word, and "ticket tickets"."""

    def doubled(masked: str) -> set[str]:
        stems = [word.removesuffix("s") for word in words(source.restore(masked))]
        return {a for a, b in pairwise(stems) if a == b and len(a) > 2 and a.isalpha()}

    return "garbled" if doubled(text) - doubled(source.text) else None


def garble(text: str) -> str | None:
    said = words(text)
    pairs = list(pairwise(said))
    stutters = any(a == b for a, b in pairs) or len(pairs) - len(set(pairs)) > 1 + len(pairs) // 15
    return "garbled" if stutters or DEBRIS.search(text) or not words(KEY.sub("", text)) else None


def adds_fact(source: Masked, text: str) -> bool:
    """Whether the text has a number, date, name or address of its own."""
    known = set(words(source.text))
    plain = KEY.sub("it", text)
    spans = find_spans(plain)
    return any(
        span.kind != "place" and not known.issuperset(words(plain[span.start : span.end]) or [""])
        for span in spans
    )


def changes_negation(old: list[str], new: list[str]) -> bool:
    if sum(word in NEGATIONS for word in old) != sum(word in NEGATIONS for word in new):
        return True
    gone, come = set(old) - set(new), set(new) - set(old)
    return any(
        len(word) > 3 and prefix + word in others
        for changed, others in ((gone, come), (come, gone))
        for word in changed
        for prefix in NEGATING_PREFIXES
    )


def moves_negation(source: str, text: str) -> bool:
    """Whether a word that one text denies stands in a plain clause of the other."""
    (old_denied, old_plain), (new_denied, new_plain) = polarity(source), polarity(text)
    return bool(old_denied & new_plain or new_denied & old_plain)


def polarity(text: str) -> tuple[set[str], set[str]]:
    """Content words found only after a negation, and those found only in clauses without one."""
    denied, plain = set[str](), set[str]()
    for clause in map(words, CLAUSE_BREAK.split(text)):
        cues = [i for i, word in enumerate(clause) if word in NEGATIONS]
        said = {word for word in clause[min(cues, default=0) :] if not is_function_word(word)}
        (denied if cues else plain).update(said)
    return denied - plain, plain - denied


def changes_roles(source: Masked, text: str) -> bool:
    """Whether a route changed direction, a span its role, or two spans of one kind places."""
    old, new = roles(source.text), roles(text)
    if any({role, new.get(word)} == {"from", "to"} for word, role in old.items()):
        return True
    moved = {index for index in source.keys if old[key_name(index)] != new[key_name(index)]}
    if any(contradicts(old[key_name(index)], new[key_name(index)]) for index in moved):
        return True
    route = {index for index in source.keys if old[key_name(index)] in ("from", "to")}
    if moved & route and {"from", "to"} <= set(old.values()):
        return True
    order = keys_in(text)
    return any(
        order.index(a) > order.index(b)
        and source.keys[a].kind == source.keys[b].kind
        and (bool({a, b} & moved) or old[key_name(a)] == old[key_name(b)])
        for a, b in combinations(keys_in(source.text), 2)
    )


def contradicts(old: str | None, new: str | None) -> bool:
    """Whether a span that changes preposition must change its meaning too."""
    return bool({old, new} & {"before", "after", "until"}) or {old, new} == {"to", "of"}


def roles(text: str) -> dict[str, str | None]:
    """The preposition that governs each word."""
    said = [
        word
        for word in words(regex.sub(r"(?i)\bout of\b", "from", text))
        if word not in DETERMINERS
    ]
    return {word: ROLES.get(before) for before, word in zip(["", *said], said, strict=False)}
