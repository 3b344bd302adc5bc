"""What a new MSF-Net knows before training, through gensim: its words, topics and vectors."""

from collections.abc import Sequence
from csv import QUOTE_NONE
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import torch
from gensim.corpora import Dictionary
from gensim.models import LdaModel, Word2Vec
from torch import Tensor, nn

from components.errors import InputError
from components.models.matcher import terms
from components.text.words import is_function_word

VOCABULARY, STATIC_WIDTH, TOPIC_TEXTS = 50_000, 300, 60_000


class Lexicon:
    """Each table has a row for the unknown word, then one for each word."""

    def __init__(self, texts: Sequence[str], seed: int) -> None:
        self.documents, self.seed = [terms(text) for text in texts], seed
        self.dictionary = Dictionary(self.documents)
        self.dictionary.filter_extremes(min(3, len(texts) // 1000), no_above=1, keep_n=VOCABULARY)
        self.words = [self.dictionary[i] for i in range(len(self.dictionary))]

    def topics(self, count: int) -> Tensor:
        """For each word, its likelihood under each topic, up to a factor."""
        idle = [is_function_word(word) for word in self.words]
        some = Random(self.seed).sample(self.documents, min(len(self.documents), TOPIC_TEXTS))
        bags = [[(i, n) for i, n in self.dictionary.doc2bow(each) if not idle[i]] for each in some]
        lda = LdaModel(
            bags, count, self.dictionary, iterations=20, eval_every=0, random_state=self.seed
        )
        likelihood = nn.functional.normalize(torch.tensor(lda.get_topics()).T, p=1, dim=1)
        likelihood[idle] = 0
        return nn.functional.pad(likelihood, (0, 0, 1, 0))

    def vectors(self, given: pd.DataFrame | None) -> Tensor:
        """The given ones, where a word that they lack starts at random, or else word2vec's."""
        known = self.word2vec() if given is None else given
        table = torch.tensor(known.reindex(self.words).to_numpy())
        if (absent := table.isnan()).all():
            raise InputError("The word vectors have no word of these texts; give others.")
        noise = torch.randn(table.shape, generator=torch.Generator().manual_seed(self.seed))
        table = table.where(~absent, noise * table[~absent].std(correction=0))
        return nn.functional.pad(table, (0, 0, 1, 0)).contiguous()

    def word2vec(self) -> pd.DataFrame:
        learnt = Word2Vec(
            self.documents, vector_size=STATIC_WIDTH, min_count=1, sg=1, workers=1, seed=self.seed
        ).wv
        return pd.DataFrame(learnt.vectors, learnt.index_to_key)


def read_glove(path: Path) -> pd.DataFrame:
    refusal = InputError(
        f"{path} holds no GloVe vectors; give a word and equally many numbers on every line."
    )
    try:
        rows = pd.read_csv(
            path, sep=r"\s+", header=None, dtype={0: str}, quoting=QUOTE_NONE, na_filter=False
        )
        vectors = rows.drop_duplicates(0).set_index(0).astype("float32")
    except ValueError as error:
        raise refusal from error
    if vectors.empty or not np.isfinite(vectors).all(axis=None):
        raise refusal
    return vectors
