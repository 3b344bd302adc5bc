"""The plan and the merge, which need no model."""

from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.drafts import Draft
from components.files.frames import extended, frame_table
from components.files.table import Columns
from components.judge import Judged
from components.merge import Merge
from components.plan import CHUNK_QUOTA, SAMPLE_A_CLASS, TASK_QUOTA, cut_chunks, make_plan
from components.records import Candidate, Harvest, Outcome, Task
from components.settings import Settings
from components.source import Source


def source_of(frame):
    return Source(frame_table(frame), Columns("text", "label"))


def rows_of(labels):
    return source_of(
        pd.DataFrame({"text": [f"row {i}" for i in range(len(labels))], "label": labels})
    )


def merge_of(frame, per_row, outcomes):
    source = source_of(frame)
    return Merge(source, make_plan(source, Settings(per_row)), lambda: [Harvest(outcomes, [])])


@given(st.integers(1, 300), st.integers(1, 100))
def test_chunks_give_every_row_its_quota_in_order(rows, per_row):
    source = rows_of(["a"] * rows)
    chunks = list(cut_chunks(make_plan(source, Settings(per_row)), source))
    quotas = Counter()
    for chunk in chunks:
        assert sum(task.quota for task in chunk.tasks) < CHUNK_QUOTA + TASK_QUOTA
        for task in chunk.tasks:
            quotas[task.row] += task.quota
    assert list(quotas.items()) == [(row, per_row) for row in range(rows)]
    assert [chunk.number for chunk in chunks] == list(range(len(chunks)))


@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=60), st.integers(0, 200))
def test_balancing_asks_for_exactly_what_each_class_lacks(labels, balance):
    source, sizes = rows_of(labels), Counter(labels)
    target = balance or max(sizes.values())
    for chunk in cut_chunks(make_plan(source, Settings(balance=balance)), source):
        for task in chunk.tasks:
            sizes[task.label] += task.quota
    assert sizes == {label: max(size, target) for label, size in Counter(labels).items()}


def test_the_plan_counts_every_row_but_keeps_a_bounded_sample():
    labels = ["Big", " big"] * 500 + ["small", None, ["x", "y"], ["Y", "x"]]
    classes = make_plan(rows_of(labels), Settings()).classes
    assert {label: (each.size, len(each.sample)) for label, each in classes.items()} == {
        "big": (1000, SAMPLE_A_CLASS),
        "small": (1, 1),
        "x + y": (2, 2),
    }


@pytest.mark.parametrize(
    ("cell", "moved"),
    [
        (["O", "O", "B-city", "I-city"], ["B-city", "I-city", "O", "O", "O"]),
        ("O O B-city I-city", "B-city I-city O O O"),
        ([{"start": 7, "end": 15, "is": "city"}], [{"start": 0, "end": 8, "is": "city"}]),
        ("[(7, 15, 'city')]", "[[0, 8, 'city']]"),
        ('[[7, 15, "city"]]', '[[0, 8, "city"]]'),
        ([1, 2], [1, 2]),
    ],
)
def test_annotations_move_with_their_words(cell, moved):
    frame = pd.DataFrame({"text": ["fly to new york"], "label": "a", "slots": [cell]})
    merge = merge_of(
        frame, 1, [Outcome(0, 1, [Candidate("new york, by air please", "paraphrase")])]
    )
    assert next(merge.new_rows())["slots"] == moved


def test_spares_replace_repeats_and_the_rest_is_counted_as_missing():
    def kept(*texts):
        return [Candidate(text, "paraphrase", 0.9) for text in texts]

    merge = merge_of(
        pd.DataFrame({"text": ["one", "two", ""], "label": "a"}),
        2,
        [
            Outcome(0, 2, kept("TWO!", "first", "second", "third")),
            Outcome(1, 2, kept("First.", "third")),
            Outcome(2, 2, skipped="empty"),
        ],
    )
    assert [(row["text"], row["source_row"]) for row in merge.new_rows()] == [
        ("first", 0),
        ("second", 0),
        ("third", 1),
    ]
    assert (merge.summary.new_rows, merge.summary.shortfall) == (3, 3)
    assert merge.summary.shortfall_reasons == {"repeat": 1, "empty": 2}
    assert [row["text"] for row in merge.rejected_rows()] == ["TWO!", "First."]


def test_only_a_paraphrase_copies_other_cells_and_no_column_is_overwritten():
    frame = pd.DataFrame({"text": ["one"], "label": [7], "score": [2**60 + 1]})
    new = [Candidate("uno", "paraphrase", 0.9), Candidate("eins", "invent", 0.8)]
    merge = merge_of(frame, 2, [Outcome(0, 2, new)])
    rows = extended(frame, list(merge.new_rows()), list(merge.added))
    assert rows.to_dict("list") == {
        "text": ["one", "uno", "eins"],
        "label": [7, 7, 7],
        "score": [2**60 + 1, 2**60 + 1, None],
        "source_row": [None, 0, 0],
        "method": [None, "paraphrase", "invent"],
        "rayphrase_score": [None, 0.9, 0.8],
    }


def test_a_method_that_gives_nothing_hands_its_share_to_the_other():
    draft = Draft(Task(0, "text", "a", 16, ()), None, None, 1.0, ["paraphrase", "invent"])
    first = {order.method: order.samples for order in draft.orders(0)}
    draft.passed += [Judged(Candidate("new", "invent"), None, 1.0)] * draft.shares["invent"]
    second = {order.method: order.samples for order in draft.orders(1)}
    assert 0 < second["paraphrase"] < first["paraphrase"]
    assert second["invent"] >= draft.shares["paraphrase"]
