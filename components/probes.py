"""The classifiers that `evaluate` trains. Neither shares a model with the pipeline."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from components.evaluation import Classifier, Example
from components.models.encoder import Encoder
from components.models.precision import Hardware

FROZEN_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODE_AT_ONCE = 2000


def probes(device: str | None) -> dict[str, Classifier]:
    return {"tfidf": tfidf, "frozen": Frozen(FROZEN_ENCODER, Hardware.choose(device))}


def regression() -> LogisticRegression:
    return LogisticRegression(C=10, max_iter=300)


def tfidf(train: Sequence[Example], texts: Sequence[str]) -> list[str]:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    return list(make_pipeline(words, regression()).fit(*zip(*train, strict=True)).predict(texts))


class Frozen:
    def __init__(self, encoder: str, hardware: Hardware) -> None:
        self.encoder = Encoder(encoder, hardware)
        self.known: dict[str, np.ndarray] = {}

    def __call__(self, train: Sequence[Example], texts: Sequence[str]) -> list[str]:
        seen, labels = zip(*train, strict=True)
        return list(regression().fit(self.vectors(seen), labels).predict(self.vectors(texts)))

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        for start in range(0, len(new), ENCODE_AT_ONCE):
            for each in self.encoder.encode(new[start : start + ENCODE_AT_ONCE]):
                self.known[each.text] = each.vector.numpy()
        return np.stack([self.known[text] for text in texts])
