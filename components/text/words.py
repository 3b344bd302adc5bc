"""Words, sentences and letter case of English text."""

from functools import cache
from typing import Any

import regex
from rapidfuzz.distance import LCSseq, Levenshtein

from components.errors import InputError

WORD = regex.compile(r"\[KEY_\d+\]|\w+(?:['’]\w+)*")
CONTRACTIONS = {
    r"\bcan(?:'?t|not)\b": "can not",
    r"\bwon'?t\b": "will not",
    r"n't\b": " not",
    r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should|must|need|ai)nt\b": r"\1 not",
    r"\bi'?m\b": "i am",
    r"'re\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"'d\b": " would",
    r"\b(it|that|what|where|who|how|when|there|here|he|she)'s\b": r"\1 is",
}
SPELT_OUT = [(regex.compile(short), long) for short, long in CONTRACTIONS.items()]
FILLERS = frozenset(["a", "an", "the", "please", "kindly", "just", "hi", "hello", "hey"])
LINE = regex.compile(r"\S(?:[^\t\n\v\f\r\x85\u2028\u2029]*\S)?")
QUESTION = regex.compile(r"(?i)(?:wh\w+|how|[cw]ould|can|may|will|is|are|do|does|did|has|have)\b")
ENDING = regex.compile(r"[\s.?!]+$")


@cache
def english() -> Any:
    import spacy  # late: it takes seconds, and most processes only need `words`

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    return nlp


@cache
def spacy_pipeline(name: str) -> Any:
    import spacy

    try:
        return spacy.load(name)
    except OSError as error:
        raise InputError(f"spaCy has no model {name}; install it, or leave it out.") from error


def words(text: str) -> list[str]:
    """Lower-cased words, with contractions spelt out."""
    text = text.lower().replace("’", "'").replace("[key_", "[KEY_")
    for short, long in SPELT_OUT:
        text = short.sub(long, text)
    return WORD.findall(text)


def is_function_word(word: str) -> bool:
    return regex.split("['’]", word.lower())[0] in english().Defaults.stop_words


def fingerprint(text: str) -> str:
    """Equal for two texts exactly when one repeats the other."""
    return regex.sub(r"[\s\p{P}]+", "", text).casefold()


def rewording(source: str, text: str) -> float:
    """The share of words changed; 0 if words were only added, or only taken away."""
    old, new = ([word for word in words(each) if word not in FILLERS] for each in (source, text))
    if LCSseq.similarity(old, new) == min(len(old), len(new)):
        return 0.0
    return float(Levenshtein.normalized_distance(old, new))


def sentence_bounds(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. Line breaks and tabs end a sentence too."""
    bounds: list[tuple[int, int]] = []
    for line in LINE.finditer(text):
        for sentence in english()(line[0]).sents:
            if found := LINE.search(line[0], sentence.start_char, sentence.end_char):
                start, end = line.start() + found.start(), line.start() + found.end()
                # spaCy gives the opening quote or bracket of a sentence to the one before.
                if bounds and bounds[-1][1] == start:
                    start = bounds.pop()[0]
                bounds.append((start, end))
    return bounds


def with_ending_of(source: str, text: str) -> str:
    """A paraphrase ends in punctuation exactly when its source does."""
    if not ENDING.search(source):
        return ENDING.sub("", text)
    return text if ENDING.search(text) else text + ("?" if QUESTION.match(text) else ".")
