import json
from dataclasses import replace
from random import Random

import pytest
import torch
from conftest import Log, kill_actor

from components.errors import InputError
from components.files.places import place
from components.files.reading import read_table
from components.models.checkpoint import Checkpoint
from components.models.encoder import Encoder
from components.models.folder import Trained
from components.models.matcher import Matcher
from components.models.precision import Hardware
from components.models.t5 import ControlledT5
from components.models.vocabulary import END, Vocabulary, padded
from components.protocols import MEANING, vectors_of
from components.settings import ModelChoice
from components.training.corpus import Corpus
from components.training.course import learnt
from components.training.generator import GeneratorLearner, Packed, generator_course
from components.training.lessons import draw_lessons
from components.training.msfnet import Design, msfnet_course
from components.training.origin import Origin
from ray_jobs.cluster import Cluster
from ray_jobs.train import fit

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FP32 = Hardware(torch.device("cpu"), "fp32")
THINGS = "lamp door radio heater kettle oven window fan camera pump gate screen".split()
ROOMS = "kitchen garage attic office hall cellar garden studio".split()
PAIRS = Corpus(
    pairs=[
        (f"Turn on the {thing} in the {room}", f"I want the {room} {thing} switched on", True)
        for thing in THINGS
        for room in ROOMS
    ]
)


@pytest.fixture
def corpora(tickets):
    return [PAIRS, Corpus.of(read_table(tickets))]


def test_lessons_cover_every_method_and_style(corpora):
    lessons = draw_lessons(corpora, 600, Random(0))
    prompts = [lesson.prompt for lesson in lessons]
    for part in (
        "Paraphrase: Turn",
        "Paraphrase: turn",
        "about order status",
        "like these",
        "Fill",
    ):
        assert any(part in prompt for prompt in prompts), part
    for prompt, _, targets in lessons:
        if prompt.startswith("Paraphrase: turn"):
            assert all(target.replace("[KEY", "").islower() for target in targets)
        assert all(f"[KEY_{i}]" in prompt for t in targets for i in range(10) if f"[KEY_{i}]" in t)


def test_pairs_marked_as_different_teach_no_paraphrase():
    corpus = Corpus(pairs=[("open the door", "shut a window", False)])
    assert draw_lessons([corpus], 10, Random(0)) == []


@torch.no_grad()
def test_answers_packed_in_one_row_have_the_loss_they_have_apart(tiny_t5, corpora, tmp_path):
    course = generator_course(corpora, Origin(tiny_t5, SMALL_ENCODER, None), 10, seed=0)
    learner = GeneratorLearner(course.config, FP32).eval()
    for weight in learner.parameters():
        if weight.requires_grad:
            weight.normal_(std=0.1)
    prompt, answers = [9, 8, END], [[5, 6, END], [7, 5, END]]
    loss, examples, _ = learner([Packed(prompt, "hello", answers)])

    course.save(learner, tmp_path, {})
    model = ControlledT5.of(Checkpoint.of(Trained.read(tmp_path, "generator")))
    vector = learner.encoder.encode(["hello"])[0].vector
    states, present = model.memory(padded([prompt] * 2), vector.expand(2, -1))
    apart = model.t5(encoder_outputs=(states,), attention_mask=present, labels=padded(answers))
    assert (loss.item(), examples) == (pytest.approx(apart.loss.item(), abs=5e-3), 2)


@pytest.mark.parametrize("full", [False, True])
@torch.no_grad()
def test_training_goes_on_from_a_folder(tiny_t5, corpora, tmp_path, full):
    first = generator_course(corpora, Origin(tiny_t5, SMALL_ENCODER, None), 10, seed=0)
    learner = first.begin(FP32).eval()
    for weight in learnt(learner).values():
        weight.normal_(std=0.1)
    first.save(learner, tmp_path, {})
    second = generator_course(corpora, Origin.of("generator", str(tmp_path)), 10, 0, full)
    again, batch = second.begin(FP32).eval(), first.batches[0]
    assert again(batch)[0].item() == pytest.approx(learner(batch)[0].item(), abs=5e-3)
    assert ("model.t5.shared.weight" in learnt(again)) == full

    second.save(again, tmp_path, {})
    layer = "decoder.block.2.layer.0.SelfAttention.q"
    saved = Checkpoint.of(Trained.read(tmp_path, "generator"))
    assert not torch.allclose(saved[layer], Checkpoint(tiny_t5, {})[layer], atol=1e-2)


def test_training_starts_from_the_shipped_weights_if_they_fit():
    assert Origin.of("generator").trained == Trained.read(None, "generator")
    assert Origin.of("generator", scratch=True).trained is None
    assert Origin.of("msfnet", encoder=SMALL_ENCODER)[1:] == (SMALL_ENCODER, None)


class Killer(Log):
    """Kills a training worker once two checkpoints have been announced."""

    def say(self, message):
        super().say(message)
        if len(self.lines) == 2:
            kill_actor("RayTrainWorker")


def test_the_generator_learns_on_two_workers(ray_session, tiny_t5, corpora, tmp_path):
    course, log = (
        generator_course(corpora, Origin(tiny_t5, SMALL_ENCODER, None), 1200, seed=0),
        Log(),
    )
    fit(course, tmp_path, None, "cpu", Cluster(workers=2), log)

    record = json.loads((tmp_path / "model.json").read_text())["training"]
    assert record["examples"] >= 1200
    assert record["validation_loss"] < float(log.lines[0].split()[-1])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "weights.safetensors"]
    with pytest.raises(InputError, match="same --encoder"):
        ModelChoice.of(generator=tmp_path).check_encoders()


def test_msfnet_learns_on_two_workers_and_survives_the_loss_of_one(ray_session, corpora, tmp_path):
    encoder = Encoder(SMALL_ENCODER, FP32)
    course = msfnet_course(corpora, encoder, Design(), 600, seed=0)
    longer, log = replace(course, batches=course.batches * 8), Killer()
    fit(longer, tmp_path, None, "cpu", Cluster(workers=2), log)

    assert any(line.startswith("Resuming after") for line in log.lines)
    a, b, _ = PAIRS.pairs[0]
    source, same, opposite = encoder.encode([a, b, b.replace(" on", " off")])
    high, low = Matcher(Trained.read(tmp_path, "msfnet"), FP32).score(
        [(source, same), (source, opposite)], MEANING
    )
    assert high > low + 0.2


def test_a_time_budget_ends_training_with_a_model_in_a_bucket(ray_session, corpora, bucket):
    encoder = Encoder(SMALL_ENCODER, FP32)
    course = msfnet_course(corpora, encoder, Design(static=True), 600, seed=0)
    endless = replace(course, batches=course.batches * 500)
    fit(endless, folder := place(bucket("model")), 0.02, "cpu", Cluster(workers=1), Log())

    trained = Trained.read(bucket("model"), "msfnet")
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "weights.safetensors"]
    assert 0 < trained.config["training"]["steps"] < len(endless.batches)
    a, b = encoder.encode(PAIRS.pairs[0][:2])
    forwards, backwards = Matcher(trained, FP32).score([(a, b), (b, a)], MEANING)
    assert forwards == pytest.approx(backwards, abs=1e-3)


@pytest.mark.parametrize("without", [None, "topic", "attention"])
def test_the_published_msfnet_learns_chinese_pairs_with_each_ablation(without):
    things = "灯门窗车书水茶饭药票"
    pairs = [(f"请买{a}{b}", f"我要{a}{c}", b == c) for a in things for b in things for c in {b, a}]
    design = Design(published=True, without=without)
    course = msfnet_course([Corpus(pairs=pairs)], Encoder(SMALL_ENCODER, FP32), design, 999, 0)
    assert set(things) <= set(course.config["words"].split())
    answers = [each.same for batch in course.batches for each in batch]
    assert answers.count(True) == answers.count(False)

    torch.manual_seed(0)
    learner, batch = course.begin(FP32).eval(), course.batches[0]
    optimizer, before = torch.optim.Adam(learner.parameters()), learner(batch).loss.item()
    for _ in range(30):
        optimizer.zero_grad()
        learner(batch).loss.backward()
        optimizer.step()
    assert learner(batch).loss.item() < 0.9 * before
    # Data-parallel training hangs on a weight that gets no gradient.
    assert all(weight.grad is not None for weight in learner.parameters())


def test_msfnet_starts_from_glove_vectors(tmp_path):
    encoder, glove = Encoder(SMALL_ENCODER, FP32), tmp_path / "glove.txt"
    glove.write_text('\ufefflamp\t1 2 3\r\n\n" 0 0 0\nnull 4 5 6\n\n', encoding="utf-8")
    course = msfnet_course([PAIRS], encoder, Design(glove=glove), 600, seed=0)
    lamp = course.config["words"].split().index("lamp") + 1
    assert course.start["table.weight"][lamp].tolist() == [1, 2, 3]
    for content in ("", "lamp 1 2 3\ndoor 1 2\n", "lamp nan 1\n", "a,b\n", "unicorn 1 2\n"):
        glove.write_text(content)
        with pytest.raises(InputError, match="vectors"):
            msfnet_course([PAIRS], encoder, Design(glove=glove), 600, seed=0)


def test_a_generator_for_mcpg_alone_hears_in_an_embedding_what_it_would_read(tiny_t5, corpora):
    texts, origin = corpora[1].sentences, Origin(tiny_t5, SMALL_ENCODER, None)
    learner = generator_course([Corpus(sentences=texts)], origin, 100, seed=0).begin(FP32)
    prompts = padded(Vocabulary(tiny_t5).encode(texts))
    memory, present = learner.model.memory(prompts, vectors_of(learner.encoder.encode(texts)))
    read = (memory * present[..., None])[:, 1:].sum(1) / present[:, 1:].sum(1, keepdim=True)
    assert torch.cosine_similarity(memory[:, 0], read - read.mean(0)).mean() > 0.5


@pytest.mark.parametrize(
    "corpus",
    [
        Corpus(classes={"only": ["hello there", "good morning"]}),
        Corpus(pairs=[(a, b, False) for a, b, _ in PAIRS.pairs]),
        Corpus(sentences=["hello there"]),
    ],
)
def test_msfnet_refuses_data_with_nothing_to_tell_apart(corpus):
    with pytest.raises(InputError, match="two classes"):
        msfnet_course([corpus], Encoder(SMALL_ENCODER, FP32), Design(), 100, seed=0)
