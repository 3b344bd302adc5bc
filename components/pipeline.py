"""The second stage: a pure function from the plan and a chunk to that chunk's candidates."""

from collections.abc import Sequence

from components.classes import Classes
from components.drafts import Draft, Passed, Proposal
from components.methods.invent import invent
from components.methods.reword import reword
from components.models.msfnet import INTENT
from components.plan import Plan
from components.protect import Passage, protect
from components.protocols import Models
from components.records import Chunk, Outcome, Task
from components.selection import select
from components.text.limits import MAX_SENTENCE, is_english, size_fault
from components.text.masking import MAX_KEYS
from components.text.words import fingerprint
from components.workbench import Workbench

ROUNDS = 4
LABEL_MARGIN = 0.02
SAME_INTENT, INTENT_NEIGHBOURS = 0.3, 2


class Pipeline:
    def __init__(self, models: Models, plan: Plan) -> None:
        self.models, self.plan = models, plan
        self.classes = Classes(plan, models.encoder)
        self.known = {fingerprint(text) for sample in plan.samples.values() for text in sample}

    def run(self, chunk: Chunk) -> list[Outcome]:
        bench = Workbench(self.models, self.classes, self.plan.settings, chunk.number)
        outcomes = [Outcome(task.row, task.quota, skipped=self.fault(task)) for task in chunk.tasks]
        open_rows = [i for i, outcome in enumerate(outcomes) if not outcome.skipped]
        drafts = self.drafts([chunk.tasks[i] for i in open_rows], bench)
        seen = self.known | {fingerprint(draft.task.text) for draft in drafts}
        for number in range(ROUNDS):
            orders = [order for draft in drafts if draft.methods for order in draft.orders(number)]
            if not orders:
                break
            proposals = reword([order for order in orders if order.method != "invent"], bench)
            proposals += invent([order for order in orders if order.method == "invent"], bench)
            self.judge(unseen(proposals, seen), bench)
        for i, draft in zip(open_rows, drafts, strict=True):
            outcomes[i].kept, outcomes[i].rejected = select(draft), draft.rejected
            if not draft.methods:
                outcomes[i].skipped = draft.passage.fault or "too_long"
        return outcomes

    def fault(self, task: Task) -> str | None:
        if fault := size_fault(task.text):
            return fault
        if self.plan.labelled and task.label is None:
            return "no_label"
        return None if is_english(task.text) else "not_english"

    def drafts(self, tasks: Sequence[Task], bench: Workbench) -> list[Draft]:
        texts = [task.text for task in tasks]
        passages, sources = protect(texts, self.models.entities, bench.keep), bench.encode(texts)
        margins = self.classes.margins(sources, [task.label for task in tasks])
        return [
            Draft(task, passage, source, margin, self.methods(task, passage))
            for task, passage, source, margin in zip(tasks, passages, sources, margins, strict=True)
        ]

    def methods(self, task: Task, passage: Passage) -> list[str]:
        if passage.fault:
            return []
        fits_prompt = len(task.text) <= MAX_SENTENCE and len(passage.masked.keys) <= MAX_KEYS
        inventable = task.label is not None and fits_prompt
        return [m for m in self.plan.settings.methods if m != "invent" or inventable]

    def judge(self, proposals: Sequence[Proposal], bench: Workbench) -> None:
        """The label check for all, then MSF-Net's view of an invented row's intent."""
        encoded = bench.encode(candidate.text for _, candidate in proposals)
        margins = self.classes.margins(encoded, [draft.task.label for draft, _ in proposals])
        invented = []
        for (draft, candidate), text, margin in zip(proposals, encoded, margins, strict=True):
            # A row that lies near another class itself may still be paraphrased, but no nearer.
            needed = (
                LABEL_MARGIN if candidate.method == "invent" else min(LABEL_MARGIN, draft.margin)
            )
            if margin < needed:
                draft.reject(
                    candidate.text, candidate.method, "nearer_another_class", candidate.score
                )
            elif candidate.method == "invent":
                invented.append((draft, Passed(candidate, text, margin)))
            else:
                draft.passed.append(Passed(candidate, text, margin))

        pairs = [
            [
                (row, each.encoded)
                for row in self.classes.neighbours(
                    draft.task.label, each.encoded, INTENT_NEIGHBOURS
                )
            ]
            for draft, each in invented
        ]
        scores = iter(self.models.classifier.score([p for some in pairs for p in some], INTENT))
        for (draft, each), some in zip(invented, pairs, strict=True):
            each.candidate.score = score = max(next(scores) for _ in some)
            if score < SAME_INTENT:
                draft.reject(each.candidate.text, "invent", "other_intent", score)
            else:
                draft.passed.append(each)


def unseen(proposals: Sequence[Proposal], seen: set[str]) -> list[Proposal]:
    fresh = []
    for draft, candidate in proposals:
        if (mark := fingerprint(candidate.text)) in seen:
            draft.reject(candidate.text, candidate.method, "repeat", candidate.score)
        else:
            seen.add(mark)
            fresh.append(Proposal(draft, candidate))
    return fresh
