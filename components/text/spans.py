"""Finds the parts of a text that a paraphrase must keep letter for letter."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import regex

from components.text.words import WORD, english, is_function_word


class Span(NamedTuple):
    start: int
    end: int
    kind: str

    def moved(self, by: int) -> "Span":
        return Span(self.start + by, self.end + by, self.kind)


MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
CURRENCY = r"(?:usd|eur|gbp|inr|jpy|chf|cad|aud|rs\.?|dollars?|euros?|pounds?|cents?|rupees?|yen)"
UNIT = r"(?:percent|%|\p{Sc}|[kmgt]b|k?g|mg|ml|[ckm]m|lbs?|oz|mph)"
FIGURE = r"\d(?:[\d.,]*\d)?"
NUMBER_WORD = r"two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty"
PATTERNS = {
    "placeholder": r"\$?\{\{[^{}\n]{0,80}\}\}|\$?\{[^{}\n]{0,80}\}|<<?[^<>\n]{1,60}>>?"
    r"|\[\[?[^\[\]\n]{1,60}\]\]?|`[^`\n]{1,120}`|%\(\w+\)\w",
    "quote": r"""(?<!\w)(?:"[^"\n]{1,200}"|“[^“”\n]{1,200}”|«[^«»\n]{1,200}»"""
    r"|['‘]\w(?:[^'‘’\n]|(?<=\w)['’](?=\w)){0,120}['’])(?!\w)",
    "date": rf"\b(?:{DAY} (?:of )?{MONTH}(?:,? \d{{4}})?|{MONTH}\.? (?:the )?{DAY}(?:,? \d{{4}})?"
    rf"|{MONTH} \d{{4}}|january|february|april|june|july|august|september|october|november"
    r"|december|(?:(?:next|last|this) )?(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|today|tomorrow|yesterday|tonight|(?:next|last|this) (?:week|weekend|month|year))\b",
    "time": r"\b\d{1,2}(?:[:.]\d\d){0,2} ?(?:[ap]\.m\.|[ap]\.?m\b|o'clock)|\b(?:noon|midnight)\b",
    "amount": rf"(?:\b{CURRENCY}|\p{{Sc}}) ?{FIGURE}|\b{FIGURE} ?(?:{CURRENCY}|{UNIT})(?!\w)"
    rf"|\b{FIGURE}[\"”″](?!\w)",
    "number": rf"\b(?:{FIGURE}|{NUMBER_WORD})"
    r"[ -](?:second|minute|hour|day|night|week|month|year)s?\b",
    "code": r"^\s*\K(?:n/?a|none|nil|true|false|inf)(?=\s*$)|\b(?:null|nan|undefined)\b",
    "emoji": r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|.\uFE0F)\X)+"
    r"|(?<!\S)(?:[:;]-?[()DP]|<3)(?!\S)",
}
RULES = {kind: regex.compile(pattern, regex.IGNORECASE) for kind, pattern in PATTERNS.items()}

# A run without spaces or emoji, less the punctuation that belongs to the sentence.
PIECE = regex.compile(r"[^\s\p{Extended_Pictographic}\p{Regional_Indicator}\p{EMod}\uFE0F\u200D]+")
CORE = regex.compile(r"""^[("'“‘]*(.*?)(?:['’]s)?[)"'”’.,;:!?…]*$""")
PLAIN = regex.compile(r"[A-Za-z'’,;:!?\"“”‘()&.…/–—-]*")
ADDRESS = regex.compile(r"\w\.[a-z]{2}|(?:^|\w/\w+)/\w|[a-z][A-Z][a-z]")
# These stand for "a", "before" or "moment" more often than for a number.
LOOSE_NUMBERS = frozenset(["one", "first", "second"])
TENS = frozenset(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"])
DETERMINER = r"(?:my|our|your|his|her|their|the|an?) "
ROUTE_END = regex.compile(rf"(?i)\b(from|out of|to|into|onto) (?:{DETERMINER})?")
# "want to pay from savings", "to withdraw from my account" and "to pick it up from school" are
# no routes.
INFINITIVE = regex.compile(
    r"(?i)(?<=\b(?:want|need|like|able|how|trying|me|have|going|possible|way) )to (?-i:[a-z])"
    rf"|to (?!{DETERMINER})(?-i:[a-z])\S* (?!from (?!{DETERMINER}))"
)


def find_spans(
    text: str, given: Iterable[Span] = (), keep: Sequence[regex.Pattern[str]] = ()
) -> list[Span]:
    """Spans by rule, `given` spans and matches of `keep`: in order, and never overlapping."""
    text = regex.sub(r"\p{Zs}", " ", text)
    spans = [Span(*m.span(), kind) for kind, rule in RULES.items() for m in rule.finditer(text)]
    spans += [Span(*m.span(), "word") for rule in keep for m in rule.finditer(text) if m[0].strip()]
    spans += [*literals(text), *capitalised(text), *given]
    return merge(text, [whole_words(text, span) for span in (*spans, *route_ends(text))])


def literals(text: str) -> Iterator[Span]:
    """Numbers, ids, addresses, and all else that is not a plain English word."""
    for piece in PIECE.finditer(text):
        found = CORE.match(piece[0])
        assert found
        core, start = found[1], piece.start() + found.start(1)
        lexeme = english().vocab[core]
        if lexeme.like_num:
            kind = "number" if lexeme.lower_ not in LOOSE_NUMBERS else None
        elif lexeme.like_email or lexeme.like_url:
            kind = "address"
        elif PLAIN.fullmatch(core) and not ADDRESS.search(core):
            kind = "number" if english().vocab[core.split("-")[0]].lower_ in TENS else None
        else:
            kind = "name" if core.isalpha() else "code"
        if kind:
            closing = min(core.count("(") - core.count(")"), piece[0][found.end(1) :].count(")"))
            yield Span(start, start + len(core) + max(closing, 0), kind)


def capitalised(text: str) -> Iterator[Span]:
    """Capitals inside a sentence mark a name, unless all words or the small ones have them."""
    inner = [
        word
        for word in WORD.finditer(text)
        if not regex.search(r"(?r)(?:^\W*|[.?!:\n\t]\W*)\Z", text, endpos=word.start())
    ]
    upper = [word for word in inner if word[0][0].isupper()]
    small = [
        word for word in upper if is_function_word(word[0]) and not regex.match(r"I\b", word[0])
    ]
    if text.isupper() or len(small) > 1 or len(upper) == len(inner) > 2:
        return
    for word in upper:
        if not is_function_word(word[0]):
            yield Span(word.start(), word.start() + len(regex.sub("['’]s$", "", word[0])), "name")


def route_ends(text: str) -> list[Span]:
    """The X and the Y of "from X to Y", in either order."""
    markers = list(ROUTE_END.finditer(text))
    for first, second in pairwise(markers):
        between = text[first.end() : second.start()]
        origins = [marker[1].lower() in ("from", "out of") for marker in (first, second)]
        if origins[0] != origins[1] and regex.fullmatch(r"(?:\S*\w ){1,3}", between):
            if origins[1] and INFINITIVE.match(text, pos=first.start()):
                continue
            ends = [content_at(text, marker.end()) for marker in (first, second)]
            if all(end.start < end.end for end in ends):
                return ends
    return []


def content_at(text: str, start: int) -> Span:
    """Up to three words, stopping at a function word or at anything but a space."""
    end = start
    for word in islice(regex.finditer(r"\G ?([\w-]+)", text, pos=start), 3):
        if is_function_word(word[1]) or (end > start and RULES["date"].match(text, word.start(1))):
            break
        end = word.end()
    return Span(start, end, "place")


def whole_words(text: str, span: Span) -> Span:
    """Widen a span that starts or ends inside a word."""
    start, end = span.start, span.end
    while start > 0 and text[start - 1].isalnum() and text[start].isalnum():
        start -= 1
    while end < len(text) and text[end].isalnum() and text[end - 1].isalnum():
        end += 1
    return Span(start, end, span.kind)


def merge(text: str, spans: Iterable[Span]) -> list[Span]:
    """Join spans that touch, and neighbours of one kind, such as the parts of a name."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        last = merged[-1] if merged else None
        if last and (
            span.start <= last.end
            or (text[last.end : span.start] == " " and span.kind == last.kind)
        ):
            merged[-1] = Span(last.start, max(last.end, span.end), last.kind)
        else:
            merged.append(span)
    return merged
