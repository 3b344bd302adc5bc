from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from components.errors import InputError
from components.evaluation import REPEATS, Example, compare, control_for, evaluate, folds
from components.probes import tfidf
from components.report import write_evaluate_report

TRAIN = [Example(f"{word} thing {i}", word) for word in ("red", "blue") for i in range(6)]
TEST = [
    Example(f"{word} {i}", label)
    for word, label in [("ruby", "red"), ("navy", "blue")]
    for i in range(20)
]


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        ([Example("ruby", "red"), Example("navy", "blue")], "helps"),
        ([Example("red", "red"), Example("blue", "blue")], "no clear effect"),
        ([Example("ruby", "blue"), Example("navy", "red")], "hurts"),
    ],
)
def test_the_verdict_follows_what_the_new_rows_are_worth(new, verdict):
    evaluation = evaluate(TRAIN, TEST, lambda *_: new * 3, {"tfidf": tfidf}, seed=0)
    assert evaluation.comparisons[0].verdict == verdict


def test_folds_never_show_augmentation_a_test_row_or_its_repeat():
    examples = [*TRAIN, Example("RED THING 0!", "red"), Example("alone", "green")]
    tested = Counter()
    for train, test in folds(examples, seed=0):
        assert sorted(train + test) == list(range(len(examples)))
        assert (0 in test) == (12 in test)
        assert {examples[i].label for i in train} == {"red", "blue", "green"}
        tested.update(test)
    assert tested == dict.fromkeys(range(13), REPEATS)


def test_the_control_repeats_as_many_rows_of_each_class():
    control = control_for(TRAIN, [Example("new", "blue")] * 8)
    assert control == TRAIN[6:] + TRAIN[6:8]


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 3), min_size=1, max_size=30))
@settings(max_examples=8)
def test_scores_match_scikit_learn(rows):
    truth, control, augmented = map(list, zip(*rows, strict=True))
    found = compare("", truth, control, augmented, list(range(len(rows))), seed=0)
    f1 = f1_score(truth, augmented, labels=sorted(set(truth)), average="macro")
    assert found.accuracy.control == pytest.approx(100 * accuracy_score(truth, control), abs=0.01)
    assert found.macro_f1.augmented == pytest.approx(100 * f1, abs=0.01)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="two classes"):
        evaluate(TRAIN[:6], None, lambda *_: [], {}, seed=0)


def test_the_report_counts_leaks_and_shows_labels_as_text(tmp_path):
    test = [TRAIN[0], Example("x y", "<script>")]
    evaluation = evaluate(TRAIN, test, lambda *_: [], {"tfidf": tfidf}, seed=0)
    write_evaluate_report(tmp_path / "r.html", "train.csv", evaluation)
    page = (tmp_path / "r.html").read_text()
    assert "1 test rows also stand" in page
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
