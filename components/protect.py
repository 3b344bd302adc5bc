"""Cuts texts into sentences and masks the spans that must survive."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from components.protocols import EntityFinder
from components.records import Task
from components.text.limits import MAX_SENTENCE
from components.text.masking import MAX_KEYS, Masked, mask
from components.text.spans import Span, find_spans
from components.text.words import sentence_bounds, words

GOVERNING_WORDS = frozenset("a an the to from in on at of for with about and or is my".split())


@dataclass(frozen=True)
class Sentence:
    start: int
    text: str
    spans: list[Span]

    @property
    def masked(self) -> Masked:
        return mask(self.text, self.spans)


@dataclass(frozen=True)
class Passage:
    text: str
    spans: list[Span]
    masked: Masked
    sentences: list[Sentence]  # those that can be reworded; all else stays as it is
    fault: str | None  # why there are none

    def rewritten(self, replacements: Sequence[str]) -> str:
        text = self.text
        for sentence, new in reversed(list(zip(self.sentences, replacements, strict=True))):
            text = text[: sentence.start] + new + text[sentence.start + len(sentence.text) :]
        return text


def protect(
    tasks: Sequence[Task], entities: EntityFinder, keep: Sequence[regex.Pattern[str]]
) -> list[Passage]:
    texts = [task.text for task in tasks]
    bounds = [sentence_bounds(text) for text in texts]
    sentences = [text[a:b] for text, each in zip(texts, bounds, strict=True) for a, b in each]
    names = iter(entities.find(sentences))
    passages = []
    for task, each in zip(tasks, bounds, strict=True):
        given = [span.moved(start) for start, _ in each for span in next(names)]
        given += [Span(start, end, "word") for start, end in task.slots or ()]
        passages.append(passage(task.text, each, find_spans(task.text, given, keep)))
    return passages


def passage(text: str, bounds: list[tuple[int, int]], spans: list[Span]) -> Passage:
    sentences = []
    for start, end in unbroken(bounds, spans):
        inside = [span for span in spans if start <= span.start < end]
        while inside and is_decoration(text[start:end], inside[-1].moved(-start)):
            end = start + len(text[start : inside.pop().start].rstrip())
        sentences.append(Sentence(start, text[start:end], [span.moved(-start) for span in inside]))
    # In a longer text, a lone "Hello" or "Thanks" is not worth rewording.
    fewest = 1 if len(sentences) == 1 else 2
    worded = [each for each in sentences if len(words(each.masked.wording)) >= fewest]
    short = [each for each in worded if len(each.text) <= MAX_SENTENCE]
    usable = [each for each in short if len(each.spans) <= MAX_KEYS]
    fault = "too_many_spans" if short else "too_long" if worded else "nothing_to_reword"
    return Passage(text, spans, mask(text, spans), usable, None if usable else fault)


def unbroken(bounds: list[tuple[int, int]], spans: list[Span]) -> list[tuple[int, int]]:
    """Sentences, joined wherever a span runs from one into the next."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted([*bounds, *(span[:2] for span in spans)]):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def is_decoration(sentence: str, span: Span) -> bool:
    """Whether the span is an emoji or a hashtag after the sentence's last word."""
    tag = span.kind == "emoji" or regex.match(r"#[A-Za-z]+\d*\b(?!-)", sentence[span.start :])
    before = words(sentence[: span.start])[-1:]
    governed = before and before[0] in GOVERNING_WORDS
    return bool(tag) and span.end == len(sentence) and not governed
