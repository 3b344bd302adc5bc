"""Turns pairs, labelled rows and sentences into what the generator learns from."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from math import sqrt
from random import Random
from typing import NamedTuple

import regex

from components.text import prompts
from components.text.masking import MAX_KEYS, Key, Masked, key_name, mask
from components.text.rules import paraphrase_fault
from components.text.spans import Span, find_spans
from components.text.words import WORD, is_function_word, rewording, with_ending_of
from components.training.corpus import Corpus

SHARES = {"invent": 0.52, "paraphrase": 0.38, "mcpg": 0.10}
TARGETS_A_PROMPT = 7
MAX_CHARACTERS = 300
MIN_REWORDING = 0.35
LOWER_CASED, NAME_WITHHELD, EXTRA_KEYWORD, SPAN_HIDDEN = 0.35, 0.2, 0.2, 0.15
PATIENCE = 500  # draws in a row that may give nothing before a method is given up


class Lesson(NamedTuple):
    """A prompt and its answers. Each answer is one example; they share a pass of the encoder."""

    prompt: str
    embedded: str
    targets: list[str]


Drawer = Callable[[Random], Lesson]


def draw_lessons(corpora: Sequence[Corpus], examples: int, random: Random) -> list[Lesson]:
    """Lessons for every method that the files can teach. A file weighs the root of its size."""
    sources: dict[str, list[tuple[Drawer, int]]] = defaultdict(list)
    for corpus in corpora:
        for method, drawer, size in drawers(corpus):
            sources[method].append((drawer, size))
    lessons: list[Lesson] = []
    for method, found in sources.items():
        wanted = examples * SHARES[method] / sum(SHARES[each] for each in sources)
        weights, misses = list(accumulate(sqrt(size) for _, size in found)), 0
        while wanted > 0 and misses < PATIENCE:
            lesson = random.choices(found, cum_weights=weights)[0][0](random)
            misses = 0 if lesson.targets else misses + 1
            wanted -= len(lesson.targets)
            lessons += [lesson] if lesson.targets else []
    random.shuffle(lessons)
    return lessons


def drawers(corpus: Corpus) -> Iterator[tuple[str, Drawer, int]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for a, b, same in corpus.pairs:
        if same and len(usable([a, b])) == 2:
            groups[a].append(b)
    if alike := [[a, *others] for a, others in groups.items()]:
        yield "paraphrase", lambda r: paraphrase_lesson(r.choice(alike), r), len(corpus.pairs)

    classes = [(label, usable(rows)) for label, rows in corpus.classes.items()]
    if classes := [(label, rows) for label, rows in classes if len(rows) > 1]:
        weights = list(accumulate(sqrt(len(rows) - 1) for _, rows in classes))
        size = sum(len(rows) for _, rows in classes)
        yield (
            "invent",
            lambda r: invent_lesson(*r.choices(classes, cum_weights=weights)[0], r),
            size,
        )

    if sentences := usable([*corpus.sentences, *groups]):
        yield "mcpg", lambda r: mcpg_lesson(r.choice(sentences), r), len(sentences)


def usable(texts: Sequence[str]) -> list[str]:
    return [t for t in dict.fromkeys(texts) if len(t) <= MAX_CHARACTERS and WORD.search(t)]


def paraphrase_lesson(group: list[str], random: Random) -> Lesson:
    source = group[0] if random.random() < 0.5 else random.choice(group)
    others = [text for text in group if text != source]
    lower = source.islower() or random.random() < LOWER_CASED
    extra = [word for word in WORD.finditer(source) if not is_function_word(word[0])]
    given = [Span(*random.choice(extra).span(), "word")] if extra else []
    spans = find_spans(source, given if random.random() < EXTRA_KEYWORD else [])
    if len(spans) > MAX_KEYS // 2 or len(source.lower()) != len(source):
        return Lesson("", "", [])
    # Names are found before lower-casing; at times they then stay unmasked, as NER would miss them.
    if lower and random.random() < 0.6:
        spans = find_spans(source.lower())
    source = source.lower() if lower else source
    masked = mask(source, spans).renumbered(random.choice([0, 0, 0, random.randrange(MAX_KEYS)]))
    targets = []
    for other in random.sample(others, len(others)):
        styled = other.lower() if lower else other[0].upper() + other[1:]
        target = with_keys(with_ending_of(source, styled), masked.keys)
        if not paraphrase_fault(masked, target) and rewording(masked.text, target) >= MIN_REWORDING:
            targets.append(target)
    prompt = prompts.paraphrase_prompt(partly_hidden(masked, random))
    return Lesson(prompt, source, targets[:TARGETS_A_PROMPT])


def invent_lesson(label: str, rows: list[str], random: Random) -> Lesson:
    count = min(random.choice([1, 2, 3, 3, 3, 3, 4]), len(rows) - 1)
    drawn = random.sample(rows, min(len(rows), count + TARGETS_A_PROMPT))
    if random.random() < LOWER_CASED:
        drawn = [row.lower() for row in drawn]
    masked = [mask(row, find_spans(row)) for row in drawn]
    name = None if random.random() < NAME_WITHHELD else prompts.label_name(label)
    prompt, shown = prompts.invent_prompt(name, [partly_hidden(m, random) for m in masked[:count]])
    targets = [filled_from(shown.keys, row, random) for row in masked[count:]]
    return Lesson(prompt, drawn[0], [target for target in targets if target])


def mcpg_lesson(text: str, random: Random) -> Lesson:
    text = text.lower() if random.random() < LOWER_CASED else text
    masked = prompts.with_keywords(text, find_spans(text), random)
    if len(masked.keys) > MAX_KEYS:
        return Lesson("", "", [])
    return Lesson(prompts.mcpg_prompt(masked), text, [prompts.quietened(masked)])


def with_keys(text: str, keys: dict[int, Key]) -> str:
    for index, key in sorted(keys.items(), key=lambda item: -len(item[1].value)):
        text = regex.sub(rf"(?i)(?<!\w){regex.escape(key.value)}(?!\w)", key_name(index), text, 1)
    return text


def filled_from(keys: dict[int, Key], row: Masked, random: Random) -> str | None:
    """The row with its spans swapped for the prompt's, so that the model invents no facts."""
    free, replaced = dict(keys), {}
    for index, key in row.keys.items():
        alike = [i for i, other in free.items() if other.kind == key.kind]
        equal = [i for i in alike if free[i].value.lower() == key.value.lower()]
        if equal or (alike and key.kind not in ("name", "place")):
            chosen = random.choice(equal or alike)
            replaced[index] = Key(key_name(chosen), free.pop(chosen).kind)
        elif prompts.shown(key) == key.value and key.kind not in ("code", "address"):
            replaced[index] = key
        else:
            return None
    return Masked(row.text, replaced).restore(prompts.quietened(row))


def partly_hidden(masked: Masked, random: Random) -> Masked:
    """Shows some spans by their kind alone, as happens to those that T5 cannot spell."""
    keys = {
        index: Key("", key.kind) if random.random() < SPAN_HIDDEN else key
        for index, key in masked.keys.items()
    }
    return Masked(masked.text, keys)
