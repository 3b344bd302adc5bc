"""`pool`: the user's unlabelled texts, labelled where they clearly belong to a class."""

from components.judge import Claim, judge
from components.records import Candidate, Chunk, Pooled
from components.workbench import Workbench


def label_pool(chunk: Chunk, bench: Workbench) -> list[Pooled]:
    pooled = [Pooled(Candidate(text, "pool", reason=chunk.fault(text))) for text in chunk.pool]
    usable, classes = [each for each in pooled if not each.candidate.reason], bench.classes
    encoded = bench.encode(each.candidate.text for each in usable)
    for each, text, label in zip(usable, encoded, classes.nearest_classes(encoded), strict=True):
        if label is None:
            each.candidate.reason = "off_topic"
        elif label in classes.with_slots:  # nobody would mark them
            each.candidate.reason = "slot_unmarked"
        else:
            each.label = label
            each.row = classes.row_of[label, classes.neighbours(label, text, 1)[0].text]
    judge([Claim(each.candidate, each.label) for each in usable if each.label], bench)
    return pooled
