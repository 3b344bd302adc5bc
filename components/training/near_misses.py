"""Small edits that change what a sentence means."""

from collections.abc import Callable, Sequence
from random import Random

import regex

from components.text.words import WORD, is_function_word

OPPOSITE_WORDS = """
on:off up:down open:close opened:closed start:stop begin:end before:after more:less most:least
add:remove adding:removing added:removed increase:decrease raise:lower high:low higher:lower
highest:lowest enable:disable lock:unlock block:unblock freeze:unfreeze buy:sell bought:sold
send:receive sent:received deposit:withdraw lend:borrow book:cancel confirm:cancel keep:delete
create:delete accept:decline approved:declined allow:forbid early:late earlier:later next:previous
first:last new:old good:bad best:worst better:worse love:hate like:dislike loves:hates right:wrong
cheap:expensive fast:slow faster:slower quickly:slowly big:small large:small long:short hot:cold
warm:cool easy:hard easy:difficult full:empty always:never arrive:leave arrival:departure
arrives:leaves win:lose won:lost lost:found remember:forget happy:sad safe:dangerous true:false
minimum:maximum morning:evening day:night inside:outside above:below show:hide include:exclude
connect:disconnect possible:impossible available:unavailable correct:incorrect working:broken
give:take gave:took come:go louder:quieter import:export public:private near:far same:different
credit:debit pay:receive many:few all:some what:why when:where who:what where:why
"""
OPPOSITES: dict[str, list[str]] = {}
for entry in OPPOSITE_WORDS.split():
    for word, opposite in (entry.split(":"), entry.split(":")[::-1]):
        OPPOSITES.setdefault(word, []).append(opposite)

SPEAKERS = {"my": "your", "he": "she", "she": "he"}
AUXILIARY = r"\b(?:is|are|was|were|do|does|did|has|have|should|would|could|will|can|am)\b"
UNNEGATED = {"can't": "can", "cannot": "can", "won't": "will"}


def negated(text: str, _: Sequence[str], random: Random) -> str:
    plain = regex.sub(
        r"(?i)\b(can't|cannot|won't)|n't\b| (?:not|never)\b",
        lambda found: UNNEGATED.get(found[0].lower(), ""),
        text,
        count=1,
    )
    if plain != text:
        return plain
    # "Can't you tell me" asks the same as "Can you tell me", so only inner verbs are negated.
    word = random.choice(["not", "not", "never"])
    return regex.sub(rf"(?<=\w ){AUXILIARY}(?! (?:i|you|I)\b)", rf"\g<0> {word}", text, count=1)


def opposed(text: str, _: Sequence[str], random: Random) -> str:
    found = [word for word in WORD.finditer(text) if word[0].lower() in OPPOSITES]
    if not found:
        return text
    word = random.choice(found)
    return replaced(text, word, random.choice(OPPOSITES[word[0].lower()]))


def roles_swapped(text: str, _: Sequence[str], random: Random) -> str:
    route = regex.sub(r"\b(from (?:my |the )?)(\w+)(.* to (?:my |the )?)(\w+)", r"\1\4\3\2", text)
    content = content_words(text)
    if route != text or len(content) < 3:
        return route
    if random.random() < 0.4:
        return regex.sub(r"(?i)\b(?:my|he|she)\b", lambda w: SPEAKERS[w[0].lower()], text)
    start = random.randrange(len(content) - 2)
    first, second = content[start], random.choice(content[start + 2 :])
    return replaced(replaced(text, second, first[0]), first, second[0])


def other_slot(text: str, neighbours: Sequence[str], random: Random) -> str:
    """A late content word, where the details tend to stand, becomes one of a related text."""
    own = content_words(text)[-2:]
    foreign = content_words(random.choice(neighbours))[-2:]
    foreign = [word for word in foreign if word[0].lower() not in text.lower()]
    return (
        replaced(text, random.choice(own), random.choice(foreign)[0]) if own and foreign else text
    )


def clause_changed(text: str, neighbours: Sequence[str], random: Random) -> str:
    """Loses the second half, or takes that of a related text."""
    joint = r" (?=(?:for|in|on|at|from|with|and|but|because|when|about|of|if) )"
    own, foreign = (regex.split(joint, each) for each in (text, random.choice(neighbours)))
    if len(foreign) > 1 and len(content_words(foreign[-1])) > 0 and random.random() < 0.6:
        return " ".join([*(own[:-1] or [own[0].rstrip(".?!")]), foreign[-1]])
    if len(own) > 1 and len(content_words(own[-1])) > 1 and len(own[0].split()) > 2:
        return " ".join(own[:-1]) + text[len(text.rstrip(".?!")) :]
    return text


EDITS: Sequence[Callable[[str, Sequence[str], Random], str]] = (
    negated, opposed, opposed, roles_swapped, other_slot, other_slot, clause_changed, clause_changed
)  # fmt: skip


def near_miss(text: str, neighbours: Sequence[str], random: Random) -> str | None:
    edited = (edit(text, neighbours, random) for edit in random.sample(EDITS, len(EDITS)))
    return next((miss for miss in edited if miss.lower() != text.lower()), None)


def content_words(text: str) -> list[regex.Match[str]]:
    return [word for word in WORD.finditer(text) if not is_function_word(word[0])]


def replaced(text: str, word: regex.Match[str], new: str) -> str:
    new = new.capitalize() if word[0].istitle() else new.lower()
    return text[: word.start()] + new + text[word.end() :]
