"""The MCPG paper's tables and analyses, for any generator.

    python benchmarks/mcpg.py DATA WORK GENERATOR --studies table dropout corpus ablation recall

Candidates come from the pipeline's own `mcpg` requests, with none of its checks. `oracle` is the
one with the best iBLEU against the references, as in the paper; `msfnet` is the shipped MSF-Net's
choice. Results are kept in WORK and reused. Choose settings with `--split valid`.
"""

import json
import subprocess
import sys
from argparse import ArgumentParser
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple

import pandas as pd
import torch
from overlap import scores, sentence_ibleu

from components import local
from components.batching import groups
from components.classes import Classes
from components.loading import Loader
from components.methods import DEFAULT_DIVERSITY
from components.methods.reword import mcpg_requests
from components.models.checkpoint import Checkpoint
from components.models.generator import Generator
from components.plan import make_plan
from components.protect import Sentence, protect
from components.protocols import Encoded, Sampling, vectors_of
from components.records import Task
from components.retriever import EXACT_UP_TO, Exemplars, Retriever, index_of
from components.settings import ModelChoice, Settings
from components.source import Source
from components.text.spans import Span
from components.text.words import WORD, fingerprint, with_ending_of
from components.workbench import Workbench

FILES = {
    "quora": {"train": "quora/train", "valid": "quora/valid", "test": "quora/test"},
    "mscoco": {"train": "mscoco/sample", "test": "mscoco/val2017_multi"},
    "twitter": {"train": "twitter_url/train", "test": "twitter_url/test"},
}
CANDIDATES, ROUNDS = 10, 3


class Run(NamedTuple):
    """The paper's MCPG-basic, unless a field says otherwise."""

    set: str
    pairs: int = 0  # in the exemplar corpus
    k: int = CANDIDATES
    dropout: float = DEFAULT_DIVERSITY
    keywords: str = "entities"
    embedding: str = "given"
    top_k: int = 3


class Remembered:
    """An encoder that keeps its vectors in a file, as the corpora take minutes."""

    def __init__(self, encoder, path):
        self.encoder, self.path = encoder, path
        self.known = torch.load(path) if path.exists() else {}

    def learn(self, texts):
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            for some in groups(new, 2000):
                self.known.update(zip(some, vectors_of(self.encoder.encode(some)), strict=True))
            torch.save(self.known, self.path)

    def encode(self, texts):
        return [Encoded(text, self.known[text], None) for text in texts]


class Lab:
    def __init__(self, given):
        self.given, self.read, self.sentences = given, cache(self.read), cache(self.sentences)
        choice = ModelChoice.of(given.generator, spacy_model=given.spacy_model)
        self.models, name = Loader(choice), choice.generator.config["encoder"]
        # The shipped MSF-Net keeps an encoder of its own, so the two need not agree.
        self.models.encoder = self.models.named_encoder(name)
        self.models.generator = Generator(Checkpoint.of(choice.generator), self.models.hardware)
        self.tagger = self.models.retriever.tagger
        self.remembered = Remembered(self.models.encoder, given.work / f"{Path(name).name}.pt")

    @cached_property
    def shipped(self):
        return Loader(ModelChoice.of())

    def read(self, name, split):
        path = self.given.data / "pairs" / f"{FILES[name][split]}.jsonl.gz"
        rows = pd.read_json(path, lines=True, dtype=False).sample(frac=1, random_state=0)
        if "source" in rows:
            return list(zip(rows.source, rows.references, strict=True))
        return [(a, [b]) for a, b in zip(rows.a, rows.b, strict=True)]

    def cases(self, name):
        return list(zip(*self.read(name, self.given.split)[: self.given.sources], strict=True))

    def sentences(self, name):
        tasks = [Task(0, text, None, 1) for text in self.cases(name)[0]]
        return [Sentence(0, p.text, p.spans) for p in protect(tasks, self.models.entities, [])]

    def exemplars(self, name, count):
        pairs = [(a, b) for a, (b,) in self.read(name, "train")[:count]]
        self.remembered.learn(text for pair in pairs for text in pair)
        return Exemplars.encode(pairs, self.remembered)

    def candidates(self, run):
        """Up to k for each source, unlike it and each other. Exemplars get one try each."""
        exemplars = self.exemplars(run.set, run.pairs) if run.pairs else None
        self.models.retriever = Retriever(exemplars, self.tagger)
        settings, sentences = Settings(diversity=run.dropout), self.sentences(run.set)
        classes = Classes(make_plan(Source.of_texts([]), settings), self.models.encoder)
        bench = Workbench(self.models, classes, settings, 0)
        bench.encode(sentence.text for sentence in sentences)
        found = [{} for _ in sentences]
        for _ in range(1 if run.pairs else ROUNDS):
            asked = [
                (sentence.text, own, masked, altered(request, run))
                for sentence, own in zip(sentences, found, strict=True)
                if len(own) < run.k
                for masked, request in mcpg_requests(keyed(sentence, run), run.k - len(own), bench)
            ]
            answers = self.models.generator.generate([each[3] for each in asked], bench.seed())
            for (source, own, masked, _), texts in zip(asked, answers, strict=True):
                for text in (with_ending_of(source, masked.restore(raw)) for raw in texts):
                    if fingerprint(text) != fingerprint(source):
                        own.setdefault(fingerprint(text), text)
        return [[*own.values()] or [s.text] for own, s in zip(found, sentences, strict=True)]

    def picked(self, run, pick):
        sources, references = self.cases(run.set)
        if pick == "copy":
            return sources
        offered = self.kept(f"{run}", lambda: self.candidates(run))
        if pick == "oracle":
            return [
                max(some, key=lambda text, case=case: sentence_ibleu(text, *case))
                for some, *case in zip(offered, sources, references, strict=True)
            ]
        pairs = [(a, b) for a, some in zip(sources, offered, strict=True) for b in some]
        chances = local.match(self.shipped, pairs)
        return [max(some, key=lambda _: next(chances)) for some in offered]

    def scored(self, run, pick="oracle"):
        return self.kept(
            f"{run} {pick}", lambda: scores(self.picked(run, pick), *self.cases(run.set))
        )

    def kept(self, name, make):
        given = self.given
        path = given.work / f"{given.generator.name} {given.split} {given.sources} {name}.json"
        if not path.exists():
            path.write_text(json.dumps(make()))
        return json.loads(path.read_text())


def keyed(sentence, run):
    """With random keywords, as many words stand in for the entities."""
    if run.keywords == "entities":
        return sentence
    words = [Span(*word.span(), "word") for word in WORD.finditer(sentence.text)]
    count = min(len(sentence.spans), len(words))
    return Sentence(0, sentence.text, sorted(Random(sentence.text).sample(words, count)))


def altered(request, run):
    embedding = request.embedding * (run.embedding == "given")
    return request._replace(embedding=embedding, sampling=Sampling(run.top_k, top_p=1.0))


def table(lab):
    rows = {}
    for name in lab.given.sets:
        rows[name, "copy", ""] = lab.scored(Run(name), "copy")
        runs = {"basic": Run(name)}
        runs |= {f"adapt@{k}": Run(name, lab.given.pairs, k) for k in lab.given.ks}
        for title, run in runs.items():
            rows |= {(name, title, pick): lab.scored(run, pick) for pick in lab.given.picks}
    return rows


def dropout(lab):
    return {rate: lab.scored(Run("quora", dropout=rate)) for rate in (0, 0.1, 0.2, 0.3)}


def corpus(lab):
    return {size: lab.scored(Run("quora", size)) for size in (500, 5000, 20_000, 100_000)}


def ablation(lab):
    changes = {"basic": {}, "random keywords": {"keywords": "random"}}
    changes["zero embedding"] = {"embedding": "zero"}
    return {
        (name, title): lab.scored(Run(name, **change))
        for name in lab.given.sets
        for title, change in changes.items()
    }


def recall(lab):
    """Of the ten nearest pairs, the share that the approximate index finds."""
    queries, rows = vectors_of(lab.models.encoder.encode(lab.cases("quora")[0])).numpy(), {}
    for size in (EXACT_UP_TO + 1, 100_000):
        exemplars = lab.exemplars("quora", size)
        known = lab.remembered.known
        means = torch.stack([known[a] + known[b] for a, b in exemplars.pairs])
        exact = index_of(torch.nn.functional.normalize(means), exact=True)
        found, right = (index.search(queries, 10)[1] for index in (exemplars.index, exact))
        rows[size] = {"recall": 100 * (found[..., None] == right[:, None]).any(1).mean()}
    return rows


def command(lab):
    """What `rayphrase paraphrase` puts first, with every check on; the input if nothing passed."""
    (sources, references), work, rows = lab.cases("quora"), lab.given.work, {}
    pairs = [{"a": a, "b": b} for a, (b,) in lab.read("quora", "train")[: lab.given.pairs]]
    pd.DataFrame(pairs).to_csv(work / "pairs.csv", index=False)

    def run(*arguments):
        line = [sys.executable, "-m", "rayphrase", *arguments, "--generator", lab.given.generator]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout

    run("index", work / "pairs.csv", "-o", work / "index")
    for title, options in {
        "paraphrase": [],
        "mcpg": ["--methods", "mcpg"],
        "mcpg, exemplars": ["--methods", "mcpg", "--exemplars", work / "index"],
    }.items():
        results = json.loads(run("paraphrase", *sources, "-n", "1", "--json", *options))["results"]
        texts = [[*each["paraphrases"], each][0]["text"] for each in results]
        answered = 100 * sum(bool(each["paraphrases"]) for each in results) / len(results)
        rows[title] = scores(texts, sources, references) | {"answered": answered}
    return rows


STUDIES = {f.__name__: f for f in (table, dropout, corpus, ablation, recall, command)}


def arguments():
    parser = ArgumentParser(description=__doc__)
    for name in ("data", "work", "generator"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=[*STUDIES])
    parser.add_argument("--sets", nargs="+", choices=FILES, default=[*FILES])
    parser.add_argument("--picks", nargs="+", default=["oracle", "msfnet"])
    parser.add_argument("--ks", type=int, nargs="*", default=[10, 15, 20], help="for adapt")
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--sources", type=int, default=200)
    parser.add_argument("--pairs", type=int, default=100_000, help="exemplars, at most")
    parser.add_argument("--spacy-model")
    return parser


if __name__ == "__main__":
    lab = Lab(given := arguments().parse_args())
    for name in given.studies:
        found = pd.DataFrame(STUDIES[name](lab)).T
        found.to_csv(given.work / f"{name}.csv")
        print(found.round(2).to_string(), flush=True)
