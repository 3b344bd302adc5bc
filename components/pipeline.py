"""The second stage: a pure function from the plan and a chunk to that chunk's candidates."""

from collections.abc import Sequence

from components.classes import Classes
from components.drafts import Draft, Proposal
from components.files.annotations import is_clear_in
from components.judge import LABEL_MARGIN, Claim, judge
from components.methods.invent import invent
from components.methods.pool import label_pool
from components.methods.reword import reword
from components.plan import Plan
from components.protect import Passage, protect
from components.protocols import Models
from components.records import Chunk, Harvest, Outcome, Task
from components.selection import select
from components.text.limits import MAX_SENTENCE, text_fault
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
        outcomes = [Outcome(task.row, task.quota, skipped=self.fault(task)) for task in chunk.tasks]
        usable = [i for i, outcome in enumerate(outcomes) if not outcome.skipped]
        drafts = self.drafts([chunk.tasks[i] for i in usable], bench)
        seen = self.known | {fingerprint(draft.task.text) for draft in drafts}
        for number in range(ROUNDS):
            orders = [order for draft in drafts if draft.methods for order in draft.orders(number)]
            proposals = reword([order for order in orders if order.method != "invent"], bench)
            proposals += invent([order for order in orders if order.method == "invent"], bench)
            sift(proposals, seen, bench)
        for i, draft in zip(usable, drafts, strict=True):
            outcomes[i].kept, outcomes[i].rejected = select(draft), draft.rejected
            outcomes[i].looks_like = self.classes.looks_like(draft.task.label, draft.source)
            if not draft.methods:
                outcomes[i].skipped = draft.passage.fault or "cannot_invent"
        return Harvest(outcomes, label_pool(chunk.pool, bench))

    def fault(self, task: Task) -> str | None:
        if fault := text_fault(task.text):
            return fault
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


def sift(proposals: Sequence[Proposal], seen: set[str], bench: Workbench) -> None:
    """Files each proposal with its row, as passed or rejected. Cheap checks come first."""
    claims = []
    for draft, candidate in proposals:
        task = draft.task
        if (mark := fingerprint(candidate.text)) in seen:
            candidate.reason = "repeat"
        elif not all(is_clear_in(candidate.text, task.text, slot) for slot in task.slots or ()):
            candidate.reason = "slot_unclear"
        else:
            seen.add(mark)
            # A row that lies near another class itself may be paraphrased, but no nearer to it.
            least = (
                LABEL_MARGIN if candidate.method == "invent" else min(LABEL_MARGIN, draft.margin)
            )
            claims.append(Claim(candidate, task.label, least))
    judged = {id(each.candidate): each for each in judge(claims, bench)}
    for draft, candidate in proposals:
        if candidate.reason:
            draft.rejected.append(candidate)
        else:
            draft.passed.append(judged[id(candidate)])
