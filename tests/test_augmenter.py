"""The design's promises, with the shipped models."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import torch
from datasets import ClassLabel, Dataset
from imblearn.pipeline import make_pipeline
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier

from components import local
from components.files.writing import Writer
from components.merge import layout_of
from components.models.folder import Trained
from components.plan import make_plan
from components.protocols import vectors_of
from components.retriever import Exemplars, Retriever, index_of, shapes
from components.settings import Settings
from components.source import Source
from components.text.words import fingerprint
from rayphrase import InputError

KEPT = {
    "Can you send ₩35,000 to Zoë Ångström?": ["₩35,000", "Zoë Ångström"],
    "where is parcel #QX-77/b right now": ["#QX-77/b"],
    "remind me to ring {contact} at 6:15 p.m.": ["{contact}", "6:15 p.m."],
    "I really love this kettle 🎉": ["🎉"],
    "My screen shows [KEY_1] and </s> when I log in": ["[KEY_1]", "</s>"],
    "how do i top up my wallet": ["top up"],
    "send the tickets to john smith": ["john smith"],
    "Hi,\n\nI need to change my address. Can you do it by 9 May?\nThanks": [
        "Hi,\n\n",
        "9 May",
        "\nThanks",
    ],
    "I can't find my receipt": [],
    "book a flight from Oslo to Rome": [],
    "WHAT IS THE STATUS OF REFUND R-52": ["R-52"],
}


@pytest.fixture(scope="module")
def paraphrases(augmenter):
    found = augmenter.paraphrase(KEPT, n=2, keep=["top up"])
    return {text: [each.text for each in some] for text, some in zip(KEPT, found, strict=True)}


@pytest.fixture(scope="module")
def encoder(augmenter):
    return augmenter._models.encoder


def test_paraphrases_keep_their_spans(paraphrases):
    # Samples differ between kinds of CPU, so now and then a hard row gets none.
    assert sum(map(bool, paraphrases.values())) >= 0.8 * len(KEPT)
    for source, spans in KEPT.items():
        for text in paraphrases[source]:
            assert all(span in text for span in spans), text
            assert sorted(re.findall(r"\d+", text)) == sorted(re.findall(r"\d+", source))
            assert fingerprint(text) != fingerprint(source)


def test_paraphrases_keep_negation_direction_and_case(paraphrases):
    assert all(
        re.search(r"(?i)not\b|n't|\b(no|nowhere|nothing|never|without|cant)\b", text)
        for text in paraphrases["I can't find my receipt"]
    )
    for text in paraphrases["book a flight from Oslo to Rome"]:
        assert re.search(r"(?i)(from|out of) (\w+ )?Oslo", text)
        assert re.search(r"(?i)(to|towards?) (\w+ )?Rome", text)
    assert all(text.isupper() for text in paraphrases["WHAT IS THE STATUS OF REFUND R-52"])


def test_augment_adds_distinct_rows_of_both_methods(augmenter, tickets):
    frame = pd.read_csv(tickets)[8:].reset_index(drop=True).astype({"label": "category"})
    result = augmenter.augment(frame, per_row=2)
    old, new = result.rows[: len(frame)], result.rows[len(frame) :]

    pd.testing.assert_frame_equal(old[frame.columns], frame.astype({"id": "Int64"}))
    assert old[["source_row", "method", "score"]].isna().all(axis=None)
    assert len(new) == result.summary.new_rows >= 20
    assert set(new.method) == {"paraphrase", "invent"}
    assert list(new.label) == list(frame.label[new.source_row])
    assert list(new.id.isna()) == list(new.method == "invent")
    assert result.rows.text.map(fingerprint).is_unique
    assert not new.text.str.contains("KEY_").any()
    assert result.rejected.reason.value_counts().to_dict() == result.summary.rejected


def test_rows_that_cannot_be_augmented_pass_through_with_a_reason(augmenter):
    texts = [" ", None, "Wo ist mein Paket geblieben?", "word " * 1001, "0042", "help me"]
    frame = pd.DataFrame({"text": texts, "label": [1, 1, 1, 2, 2, None]})
    result = augmenter.augment(frame, per_row=3)
    pd.testing.assert_frame_equal(result.rows[frame.columns], frame)
    assert result.summary.shortfall == 18
    assert result.summary.skipped == {
        "empty": 2,
        "not_english": 1,
        "too_long": 1,
        "nothing_to_reword": 1,
        "no_label": 1,
    }


def test_mcpg_rewords_from_keywords_and_an_embedding(augmenter):
    texts = ["How do I get to the airport?", "I would like to book a table for 4."]
    result = augmenter.augment(pd.DataFrame({"text": texts}), per_row=2, methods=["mcpg"])
    assert result.summary.methods["mcpg"] == result.summary.new_rows > 0


def test_dropout_gives_different_embeddings_near_the_clean_one(encoder):
    texts = ["where is my parcel"] * 3
    clean = vectors_of(encoder.encode(texts))
    disturbed = encoder.disturb(texts, 0.2, seed=0)
    assert len(disturbed.unique(dim=0)) == 3
    assert all(0.6 < cosine < 0.99 for cosine in disturbed @ clean[0])
    assert torch.equal(disturbed, encoder.disturb(texts, 0.2, seed=0))
    assert torch.equal(clean, vectors_of(encoder.encode(texts)))


def test_a_saved_indexs_transfer_vector_leads_away_from_the_sources_syntax(encoder, tmp_path):
    like, unlike = "where is the train", "tell me how I can find a train"
    Exemplars.encode([("bake bread", "make a loaf"), (unlike, like)], encoder).save(tmp_path, "e")
    retriever = Retriever(Exemplars.load(Trained.read(tmp_path, "index")), shapes)
    source, p, q = encoder.encode(["where is the bus", like, unlike])
    ((vector,), both) = retriever.transfers([(source, 1), (source, 5)])
    assert torch.cosine_similarity(vector, q.vector - p.vector, dim=0) > 0.98
    assert len(both) == 2


def test_the_approximate_index_finds_what_it_holds():
    random = torch.Generator().manual_seed(0)
    vectors = torch.nn.functional.normalize(torch.randn(2000, 16, generator=random))
    assert index_of(vectors, exact=False).search(vectors[:9].numpy(), 1)[1].T.tolist() == [
        [*range(9)]
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda augmenter: augmenter.paraphrase("one text"),
        lambda augmenter: augmenter.paraphrase(["text"], n=0),
        lambda augmenter: augmenter.match([("a", "b", "c")]),
        lambda augmenter: augmenter.match([("a", "b" * 2000)]),
        lambda augmenter: augmenter.augment(pd.DataFrame({"text": ["a"], "kind": ["b"]})),
    ],
)
def test_bad_arguments_are_refused(augmenter, call):
    with pytest.raises(InputError):
        call(augmenter)


def test_the_readmes_python_runs_without_ray():
    root = Path(__file__).parents[1]
    (code,) = re.findall(r"```python\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
    check = "\nimport sys\nassert 'ray' not in sys.modules and result.summary.new_rows"
    subprocess.run([sys.executable, "-c", code + check], cwd=root, check=True)


def test_slots_follow_their_words_and_their_class_is_not_invented(augmenter):
    frame = pd.DataFrame(
        {
            "text": ["i want to hear some free jazz", "play it again"],
            "label": "music",
            "slots": ["O O O O O B-genre I-genre", "O O"],
        }
    )
    result = augmenter.augment(frame, per_row=2, pool=["i want to hear some jazz music"])
    assert set(result.summary.methods) == {"paraphrase"}
    assert list(result.rejected.reason[result.rejected.method == "pool"]) == ["slot_unmarked"]
    assert result.summary.skipped == {"annotation_mismatch": 1}
    for text, slots in result.rows[["text", "slots"]][2:].to_numpy():
        tagged = [pair for pair in zip(text.split(), slots.split(), strict=True) if pair[1] != "O"]
        assert tagged == [("free", "B-genre"), ("jazz", "I-genre")]


def test_balancing_fills_classes_and_the_pool_gives_only_what_belongs(augmenter, tickets):
    belonging = {
        "Has my package been dispatched yet?": "order_status",
        "I would like a refund for these shoes.": "refund",
        "I forgot my password and cannot sign in.": "account_access",
    }
    others = ["Who painted the Mona Lisa?", "Penguins live in the south."]
    frame = pd.read_csv(tickets)[5:]
    result = augmenter.augment(frame, balance=True, pool=[*belonging, *others, frame.text[5], ""])
    pooled = result.rows.method.eq("pool").fillna(False)
    sizes = result.summary.unfilled + Counter(result.rows[~pooled].label)
    assert set(sizes.values()) == {5}
    assert result.summary.shortfall <= 1
    assert dict(result.rows[pooled][["text", "label"]].to_numpy()) == belonging
    reasons = result.rejected.reason[result.rejected.method == "pool"]
    assert list(reasons) == ["off_topic", "off_topic", "repeat", "empty"]


def test_an_imbalanced_learn_pipeline_augments_only_its_training_folds(
    augmenter, tickets, monkeypatch
):
    monkeypatch.setattr(augmenter, "resample", {"per_row": 1, "methods": ["invent"]})
    frame = pd.read_csv(tickets)[7:13]
    model = make_pipeline(augmenter, TfidfVectorizer(), KNeighborsClassifier(1))
    found = cross_validate(
        model, frame.text, frame.label, cv=2, return_estimator=True, error_score="raise"
    )
    assert all(3 < each[-1].n_samples_fit_ <= 6 for each in found["estimator"])


def test_a_dataset_and_a_list_of_dicts_keep_their_cells(augmenter):
    rows = [{"text": "where is my parcel", "label": 1, "id": 2**60 + 1}, {"text": "", "label": 0}]
    dataset = Dataset.from_list(rows).cast_column("label", ClassLabel(names=["refund", "delivery"]))
    for given in (rows, dataset):
        result = augmenter.augment(given, per_row=1, methods=["invent"])
        assert result.rows[["label", "id"]].to_numpy().tolist() == [
            [1, 2**60 + 1],
            [0, None],
            [1, None],
        ]


def test_rasa_examples_keep_their_entities_and_gain_no_unmarked_one(augmenter, tmp_path):
    (tmp_path / "a.yml").write_text(
        "nlu:\n- intent: order\n  examples: |\n"
        '    - i would like to buy a [big]{"entity": "size", "value": "large"} pizza\n'
        "    - i would like to order a big pizza\n"
    )
    source = Source.read(tmp_path / "a.yml")
    merge = local.augment(augmenter._models, source, make_plan(source, Settings(3, keep=("big",))))
    Writer(tmp_path / "b.yml", layout_of(source, merge.plan)).write(merge.all_rows())
    new = (tmp_path / "b.yml").read_text().splitlines()[5:]
    assert any('[big]{"entity": "size", "value": "large"}' in line for line in new)
    assert not any(re.search(r" big\b", line) for line in new)
    assert merge.summary.rejected["slot_unmarked"]


def test_a_row_of_many_spans_does_not_trouble_its_class(augmenter):
    texts = ["what were the scores", "the scores were " + " and ".join(map(str, range(12)))]
    result = augmenter.augment(pd.DataFrame({"text": texts, "label": "a"}), 1, methods=["invent"])
    assert result.summary.skipped == {"too_many_spans": 1}
    assert result.summary.new_rows + len(result.rejected) > 0
