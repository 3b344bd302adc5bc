"""`invent`: other things that a member of the class might say."""

from collections.abc import Iterator, Sequence

from components.drafts import Order, Proposal
from components.protocols import Request, Sampling
from components.records import Candidate
from components.text.limits import MAX_SENTENCE
from components.text.masking import Masked, mask
from components.text.prompts import invent_prompt
from components.text.rules import invention_fault
from components.text.spans import find_spans
from components.workbench import Workbench

SAMPLING = Sampling(temperature=0.95)
SAMPLES_A_PROMPT, MOST_COMPANIONS, NEIGHBOURHOOD = 12, 2, 12


class Invention:
    def __init__(self, orders: Sequence[Order], bench: Workbench) -> None:
        self.asked = [(order.draft, *each) for order in orders for each in requests(order, bench)]
        self.requests = [request for _, _, request in self.asked]

    def proposals(self, answers: Sequence[list[str]]) -> Iterator[Proposal]:
        for (draft, shown, _), texts in zip(self.asked, answers, strict=True):
            for styled in map(shown.in_own_case, texts):
                if fault := invention_fault(shown, styled):
                    draft.reject(shown.restore(styled), "invent", fault)
                else:
                    yield Proposal(draft, Candidate(shown.restore(styled), "invent"))


def requests(order: Order, bench: Workbench) -> Iterator[tuple[Masked, Request]]:
    """The row, alone or with others of its class: they steady answers, but also narrow them."""
    draft, label = order.draft, order.draft.task.label
    assert label is not None
    others = [
        row.text
        for row in bench.classes.neighbours(label, draft.source, NEIGHBOURHOOD)
        if row.text != draft.task.text and len(row.text) <= MAX_SENTENCE
    ]
    count = -(-order.samples // SAMPLES_A_PROMPT)
    for i in range(count):
        drawn = bench.random.sample(
            others, bench.random.randint(0, min(MOST_COMPANIONS, len(others)))
        )
        rows = [draft.passage.masked, *(mask(t, find_spans(t, keep=bench.keep)) for t in drawn)]
        prompt, shown = invent_prompt(bench.classes.names[label], rows)
        longest = max(shown.text.split(" | "), key=len)
        samples = (order.samples + i) // count
        yield shown, Request(prompt, draft.source.vector, samples, longest, SAMPLING)
