"""Fits MSF-Net's topics and word vectors with gensim, and sets out its training."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from random import Random
from typing import Any

import torch
from gensim.corpora import Dictionary
from gensim.models import LdaModel, Word2Vec
from torch import Tensor, nn

from components.batching import like_lengths
from components.errors import InputError
from components.models.encoder import Encoder
from components.models.folder import Trained
from components.models.matcher import sentence, word_ids
from components.models.msfnet import MSFNet, Sentence, Shape
from components.models.precision import Hardware
from components.protocols import Encoded, vectors_of
from components.text.words import is_function_word, words
from components.training.corpus import Corpus
from components.training.course import Course
from components.training.judgements import Judgement, draw_judgements

VOCABULARY, STATIC_WIDTH = 50_000, 300
BATCH_TOKENS, EPOCHS, SMOOTHING = 500, 3, 0.04
LEARNING_RATE, FURTHER_RATE = 1.5e-3, 7e-4


class MatcherLearner(nn.Module):
    def __init__(
        self,
        sentences: dict[str, tuple[Any, ...]],
        config: dict[str, Any],
        hardware: Hardware,
    ) -> None:
        super().__init__()
        self.sentences = sentences
        self.model = MSFNet(Shape(**config["shape"])).to(hardware.device)

    def forward(self, batch: list[Judgement]) -> tuple[Tensor, int]:
        first, second, questions, same = zip(*batch, strict=True)
        logits = self.model([*map(self.sentence, first)], [*map(self.sentence, second)])
        answers = logits[range(len(batch)), list(questions)]
        wanted = answers.new_tensor(same) * (1 - SMOOTHING) + SMOOTHING / 2
        return nn.functional.binary_cross_entropy_with_logits(answers, wanted), len(batch)

    def sentence(self, text: str) -> Sentence:
        ids, states = self.sentences[text]
        return Sentence(torch.tensor(ids), None if states is None else torch.tensor(states))


def msfnet_course(
    corpora: Sequence[Corpus],
    encoder: Encoder,
    static: bool,
    texts: int,
    seed: int,
    start: Trained | None = None,
) -> Course:
    random = Random(seed)
    encoded: dict[str, Encoded] = {}

    def embed(wanted: Sequence[str]) -> Tensor:
        new = [text for text in dict.fromkeys(wanted) if text not in encoded]
        encoded.update(zip(new, encoder.encode(new), strict=True))
        return vectors_of([encoded[text] for text in wanted])

    parts = [corpus.split() for corpus in corpora]
    training = draw_judgements([part[0] for part in parts], texts, embed, random)
    validation = draw_judgements([part[1] for part in parts], texts // 20, embed, random)
    if len({judgement.same for judgement in training}) < 2:
        raise InputError("MSF-Net needs pairs (columns a and b) or rows of two classes or more.")
    embed([text for judgement in training + validation for text in judgement[:2]])

    if start:
        config, weights = (
            {k: start.config[k] for k in ("encoder", "shape", "words")},
            start.weights(),
        )
    else:
        documents = [words(text) for text in dict.fromkeys(t for j in training for t in j[:2])]
        config, weights = fitted_words(documents, encoder, static, seed)
    ids, static = word_ids(config["words"]), config["shape"]["static"]
    # As NumPy arrays, the states reach every worker of a machine without being copied.
    sentences = {
        text: tuple(part if part is None else part.numpy() for part in sentence(each, ids, static))
        for text, each in encoded.items()
    }

    def batches(judgements: list[Judgement]) -> list[list[Judgement]]:
        mixed = random.sample(judgements, len(judgements))
        lengths = [max(len(encoded[text].states) for text in each[:2]) for each in mixed]
        found = [[mixed[i] for i in batch] for batch in like_lengths(lengths, BATCH_TOKENS)]
        return random.sample(found, len(found))

    return Course(
        kind="msfnet",
        config=config,
        learner=partial(MatcherLearner, sentences),
        batches=[batch for _ in range(EPOCHS) for batch in batches(training)],
        validation=batches(validation),
        learning_rate=FURTHER_RATE if start else LEARNING_RATE,
        start=weights,
    )


def fitted_words(
    documents: list[list[str]], encoder: Encoder, static: bool, seed: int
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The config and first weights of a new network."""
    dictionary = Dictionary(documents)
    dictionary.filter_extremes(
        no_below=min(3, len(documents) // 1000), no_above=1, keep_n=VOCABULARY
    )
    vocabulary = [dictionary[i] for i in range(len(dictionary))]
    shape = Shape(len(vocabulary) + 1, STATIC_WIDTH if static else encoder.width, static)
    topics = {"word_topics": word_topics(documents, dictionary, shape.topics, seed)}
    table = {"table.weight": word_vectors(documents, vocabulary, seed)} if static else {}
    config = {"encoder": None if static else encoder.name, "shape": asdict(shape)}
    return config | {"words": " ".join(vocabulary)}, topics | table


def word_topics(documents: list[list[str]], dictionary: Any, topics: int, seed: int) -> Tensor:
    """For each word, its likelihood under each topic, up to a factor."""
    bags = [dictionary.doc2bow([w for w in each if not is_function_word(w)]) for each in documents]
    lda = LdaModel(
        bags, topics, dictionary, passes=1, iterations=20, eval_every=0, random_state=seed
    )
    likelihood = nn.functional.normalize(torch.tensor(lda.get_topics()).T, p=1, dim=1)
    likelihood[[is_function_word(dictionary[i]) for i in range(len(dictionary))]] = 0
    return nn.functional.pad(likelihood, (0, 0, 1, 0))


def word_vectors(documents: list[list[str]], vocabulary: list[str], seed: int) -> Tensor:
    model = Word2Vec(documents, vector_size=STATIC_WIDTH, min_count=1, sg=1, workers=1, seed=seed)
    return nn.functional.pad(torch.tensor(model.wv[vocabulary]), (0, 0, 1, 0))
