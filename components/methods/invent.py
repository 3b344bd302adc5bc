"""`invent`: other things that a member of the class might say."""

from collections.abc import Iterator, Sequence

from components.drafts import Order, Proposal
from components.models.generator import Request, Sampling
from components.records import Candidate
from components.text.limits import MAX_SENTENCE
from components.text.masking import Masked, mask
from components.text.prompts import invent_prompt
from components.text.rules import invention_fault
from components.text.spans import find_spans
from components.workbench import Workbench

SAMPLING = Sampling(temperature=0.85)
SAMPLES_A_PROMPT, COMPANIONS, NEIGHBOURHOOD = 8, 2, 12


def invent(orders: Sequence[Order], bench: Workbench) -> list[Proposal]:
    asked = [(order.draft, *each) for order in orders for each in requests(order, bench)]
    answers = bench.models.generator.generate([each[2] for each in asked], SAMPLING, bench.seed())
    proposals = []
    for (draft, shown, _), texts in zip(asked, answers, strict=True):
        for styled in map(shown.in_own_case, texts):
            if fault := invention_fault(shown, styled):
                draft.reject(shown.restore(styled), "invent", fault)
            else:
                proposals.append(Proposal(draft, Candidate(shown.restore(styled), "invent")))
    return proposals


def requests(order: Order, bench: Workbench) -> Iterator[tuple[Masked, Request]]:
    """The row itself, with other rows of its class that change from prompt to prompt."""
    draft, label = order.draft, order.draft.task.label
    assert label is not None
    others = [
        row.text
        for row in bench.classes.neighbours(label, draft.source, NEIGHBOURHOOD)
        if row.text != draft.task.text and len(row.text) <= MAX_SENTENCE
    ]
    count = -(-order.samples // SAMPLES_A_PROMPT)
    for i in range(count):
        drawn = bench.random.sample(others, min(COMPANIONS, len(others)))
        rows = [draft.passage.masked, *(mask(t, find_spans(t, keep=bench.keep)) for t in drawn)]
        prompt, shown = invent_prompt(bench.classes.names[label], rows)
        longest = max((row.text for row in rows), key=len)
        yield shown, Request(prompt, draft.source.vector, (order.samples + i) // count, longest)
