"""`paraphrase` and `mcpg`: the same meaning in other words, sentence by sentence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch.nn.functional import normalize

from components.drafts import Order, Proposal
from components.protect import Sentence
from components.protocols import MEANING, Request, Sampling
from components.records import Candidate
from components.text import prompts
from components.text.masking import Masked
from components.text.rules import MIN_REWORDING, paraphrase_fault
from components.text.words import fingerprint, rewording, with_ending_of
from components.workbench import Workbench

SAMPLING = Sampling(top_p=0.9, temperature=0.75)
SAME_MEANING = 0.7
NEAR_CLEAN = 0.75  # from the MCPG paper


class Slot(NamedTuple):
    """One sentence of one order."""

    order: int
    sentence: int


class Rewording:
    def __init__(self, orders: Sequence[Order], bench: Workbench) -> None:
        self.orders, self.bench = orders, bench
        self.sentences = {
            Slot(i, j): sentence
            for i, order in enumerate(orders)
            for j, sentence in enumerate(order.draft.passage.sentences)
        }
        bench.encode(sentence.text for sentence in self.sentences.values())
        self.asked = [
            (slot, *each)
            for slot, sentence in self.sentences.items()
            for each in REQUESTS[orders[slot.order].method](
                sentence, orders[slot.order].samples, bench
            )
        ]
        self.requests = [request for _, _, request in self.asked]

    def proposals(self, answers: Sequence[list[str]]) -> Iterator[Proposal]:
        faithful = self.faithful(self.sound(answers))
        for i, order in enumerate(self.orders):
            sentences = range(len(order.draft.passage.sentences))
            yield from assemble(order, [faithful[Slot(i, j)] for j in sentences])

    def sound(self, answers: Sequence[list[str]]) -> list[tuple[Slot, str]]:
        """The distinct answers that pass the rules, with their spans restored."""
        sound: dict[tuple[Slot, str], str] = {}
        for (slot, masked, _), texts in zip(self.asked, answers, strict=True):
            draft, method, _ = self.orders[slot.order]
            for raw in texts:
                text = masked.restore(masked.in_own_case(with_ending_of(masked.text, raw)))
                repeated = "repeat" if (slot, fingerprint(text)) in sound else None
                if fault := repeated or paraphrase_fault(masked, raw):
                    draft.reject(text, method, fault)
                else:
                    sound[slot, fingerprint(text)] = text
        return [(slot, text) for (slot, _), text in sound.items()]

    def faithful(self, sound: list[tuple[Slot, str]]) -> dict[Slot, list[tuple[float, str]]]:
        sources = self.bench.encode(self.sentences[slot].text for slot, _ in sound)
        pairs = list(zip(sources, self.bench.encode(text for _, text in sound), strict=True))
        scores = self.bench.models.classifier.score(pairs, MEANING)
        faithful = defaultdict(list)
        for (slot, text), score in zip(sound, scores, strict=True):
            draft, method, _ = self.orders[slot.order]
            if score < SAME_MEANING:
                draft.reject(text, method, "meaning_changed", score)
            else:
                faithful[slot].append((score, text))
        return faithful


def assemble(order: Order, choices: list[list[tuple[float, str]]]) -> Iterator[Proposal]:
    """Whole texts from each sentence's rewordings. A sentence that has none stays as it is."""
    passage = order.draft.passage
    ranked = [
        sorted(found, reverse=True) or [(1.0, sentence.text)]
        for found, sentence in zip(choices, passage.sentences, strict=True)
    ]
    for i in range(max(map(len, choices))):
        scores, parts = zip(*(found[i % len(found)] for found in ranked), strict=True)
        text = passage.rewritten(parts)
        if len(parts) > 1 and rewording(passage.text, text) < MIN_REWORDING:
            order.draft.reject(text, order.method, "not_reworded", min(scores))
        else:
            yield Proposal(order.draft, Candidate(text, order.method, min(scores)))


def paraphrase_requests(
    sentence: Sentence, samples: int, bench: Workbench
) -> Iterator[tuple[Masked, Request]]:
    masked, vector = sentence.masked, bench.encoded[sentence.text].vector
    yield masked, Request(prompts.paraphrase_prompt(masked), vector, samples, masked.text, SAMPLING)


def mcpg_requests(
    sentence: Sentence, samples: int, bench: Workbench
) -> Iterator[tuple[Masked, Request]]:
    """One sample an embedding: moved by an exemplar pair if there are any, else by dropout."""
    clean = bench.encoded[sentence.text]
    (shifts,) = bench.models.retriever.transfers([(clean, samples)])
    # The generator has met only unit vectors, and a longer one drowns its prompt.
    vectors = [normalize(clean.vector + shift, dim=0) for shift in shifts]
    if missing := samples - len(vectors):
        copies = [sentence.text] * missing
        disturbed = bench.models.encoder.disturb(copies, bench.settings.diversity, bench.seed())
        vectors += list(disturbed[disturbed @ clean.vector > NEAR_CLEAN])
    for vector in vectors:
        masked = prompts.with_keywords(sentence.text, sentence.spans, bench.random)
        yield masked, Request(prompts.mcpg_prompt(masked), vector, 1, masked.text, SAMPLING)


REQUESTS = {"paraphrase": paraphrase_requests, "mcpg": mcpg_requests}
