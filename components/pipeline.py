"""The second stage: a pure function from the plan and a chunk to that chunk's candidates."""

from collections.abc import Sequence

from components.classes import Classes
from components.drafts import Draft, Order, Proposal
from components.files.annotations import is_clear_in, unmarked_phrases
from components.judge import LABEL_MARGIN, Claim, judge
from components.methods.invent import Invention
from components.methods.pool import label_pool
from components.methods.reword import Rewording
from components.plan import Plan
from components.protect import Passage, protect
from components.protocols import Models
from components.records import Chunk, Harvest, Outcome, Task
from components.selection import select
from components.text.limits import MAX_SENTENCE
from components.text.masking import MAX_KEYS
from components.text.words import fingerprint
from components.workbench import Workbench

ROUNDS = 4


class Pipeline:
    def __init__(self, models: Models, plan: Plan) -> None:
        self.models, self.plan = models, plan
        self.classes = Classes(plan, models.encoder)
        self.known = {fingerprint(text) for _, text in self.classes.row_of}

    def run(self, chunk: Chunk) -> Harvest:
        bench = Workbench(self.models, self.classes, self.plan.settings, chunk.number)
        outcomes = [
            Outcome(task.row, task.quota, skipped=chunk.fault(task.text) or self.fault(task))
            for task in chunk.tasks
        ]
        usable = [i for i, outcome in enumerate(outcomes) if not outcome.skipped]
        drafts = self.drafts([chunk.tasks[i] for i in usable], bench)
        seen = self.known | {fingerprint(draft.task.text) for draft in drafts}
        for number in range(ROUNDS):
            orders = [order for draft in drafts if draft.methods for order in draft.orders(number)]
            if orders:
                self.sift(propose(orders, bench), seen, bench)
        for i, draft in zip(usable, drafts, strict=True):
            outcomes[i].kept, outcomes[i].rejected = select(draft), draft.rejected
            outcomes[i].looks_like = self.classes.looks_like(draft.task.label, draft.source)
            outcomes[i].spans = [span[:2] for span in draft.passage.spans]
            if not draft.methods:
                outcomes[i].skipped = draft.passage.fault or "cannot_invent"
        return Harvest(outcomes, label_pool(chunk, bench))

    def fault(self, task: Task) -> str | None:
        if self.plan.labelled and task.label is None:
            return "no_label"
        return "annotation_mismatch" if task.slots is None else None

    def drafts(self, tasks: Sequence[Task], bench: Workbench) -> list[Draft]:
        passages = protect(tasks, self.models.entities, bench.keep)
        sources = bench.encode(task.text for task in tasks)
        margins = self.classes.margins(sources, [task.label for task in tasks])
        return [
            Draft(task, passage, source, margin, self.methods(task, passage))
            for task, passage, source, margin in zip(tasks, passages, sources, margins, strict=True)
        ]

    def methods(self, task: Task, passage: Passage) -> list[str]:
        if passage.fault:
            return []
        inventable = (
            task.label is not None
            and not self.plan.classes[task.label].has_slots  # nobody would mark the new ones
            and len(task.text) <= MAX_SENTENCE
            and len(passage.masked.keys) <= MAX_KEYS
        )
        return [m for m in self.plan.settings.methods if m != "invent" or inventable]

    def sift(self, proposals: Sequence[Proposal], seen: set[str], bench: Workbench) -> None:
        """Files each proposal with its row, as passed or rejected. Cheap checks come first."""
        claims = []
        for draft, candidate in proposals:
            mark = fingerprint(candidate.text)
            candidate.reason = (
                "repeat" if mark in seen else self.slot_fault(draft.task, candidate.text)
            )
            if not candidate.reason:
                seen.add(mark)
                # A row that lies near another class itself may be paraphrased, but no nearer to it.
                own = LABEL_MARGIN if candidate.method == "invent" else draft.margin
                claims.append(Claim(candidate, draft.task.label, min(own, LABEL_MARGIN)))
        judged = {id(each.candidate): each for each in judge(claims, bench)}
        for draft, candidate in proposals:
            if candidate.reason:
                draft.rejected.append(candidate)
            else:
                draft.passed.append(judged[id(candidate)])

    def slot_fault(self, task: Task, text: str) -> str | None:
        slots = task.slots or ()
        if not all(is_clear_in(text, task.text, slot) for slot in slots):
            return "slot_unclear"
        if task.label is None or not (census := self.plan.classes[task.label]).has_slots:
            return None
        # Another class's value may be a plain word here, if the source has it unmarked too.
        unmarked = unmarked_phrases(text, task.text, slots)
        brought = unmarked - unmarked_phrases(task.text, task.text, slots)
        found = unmarked & census.slot_values or brought & self.plan.slot_values
        return "slot_unmarked" if found else None


def propose(orders: Sequence[Order], bench: Workbench) -> list[Proposal]:
    """All methods share one call of the generator, as the last steps of a batch are slow."""
    rewording = Rewording([order for order in orders if order.method != "invent"], bench)
    invention = Invention([order for order in orders if order.method == "invent"], bench)
    answers = bench.models.generator.generate(rewording.requests + invention.requests, bench.seed())
    split = len(rewording.requests)
    return [*rewording.proposals(answers[:split]), *invention.proposals(answers[split:])]
