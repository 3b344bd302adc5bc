import sys
from copy import deepcopy
from subprocess import check_output

import pytest
import torch
from torch import nn

from components.models.checkpoint import Checkpoint
from components.models.decoder import ENCODER_TOKENS, Decoder, Prompt
from components.models.folder import Trained
from components.models.generator import Generator, top
from components.models.precision import Hardware
from components.models.t5 import ControlledT5
from components.models.vocabulary import END, STAND_INS, Vocabulary, padded
from components.protocols import Request, Sampling

CPU = torch.device("cpu")
FLAN = "google/flan-t5-base"
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def untrained(t5):
    return Checkpoint(t5, {"projection.weight": torch.randn(32, 8)})


def reference_logits(model, prompt, tokens):
    states, present = model.memory(padded([prompt.tokens]), prompt.embedding[None])
    inputs = torch.tensor([[0, *tokens[:-1]]])
    outputs = model.t5(encoder_outputs=(states,), attention_mask=present, decoder_input_ids=inputs)
    return outputs.logits[0]


def decoded_logits(decoder, prompts, scripts):
    """Makes each sample say its script, and records the logits that it saw."""
    flat = [script for some in scripts for script in some]
    seen = [[] for _ in flat]

    def choose(logits, rows, _):
        step = max(map(len, seen))
        going = [i for i, script in enumerate(flat) if len(script) > step]
        for i, row in zip(going, rows, strict=True):
            seen[i].append(logits[row].cpu().clone())
        return rows.new_tensor([flat[i][step] for i in going])

    assert decoder(prompts, choose) == scripts
    return [torch.stack(steps) for steps in seen]


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-4), ("bf16", 0.1)])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_logits_match_transformers_as_rows_split_and_end(
    tiny_t5, seed, device, precision, error, monkeypatch
):
    torch.manual_seed(seed)
    monkeypatch.setitem(ENCODER_TOKENS, device, 20)

    def tokens(most):
        return [*torch.randint(5, 7, (int(torch.randint(most, ())),)).tolist(), END]

    weights = untrained(tiny_t5)
    scripts = [[tokens(4 + 5 * i) for _ in range(1 + (i + seed) % 5)] for i in range(5)]
    prompts = [Prompt(tokens(12), torch.randn(8), len(some), 30) for some in scripts]
    decoder = Decoder(weights, Hardware(torch.device(device), precision))
    found, model = iter(decoded_logits(decoder, prompts, scripts)), ControlledT5.of(weights)
    for prompt, some in zip(prompts, scripts, strict=True):
        for script in some:
            expected = reference_logits(model, prompt, script)
            torch.testing.assert_close(next(found), expected, atol=error, rtol=error)


@torch.no_grad()
def test_the_shipped_generator_agrees_with_transformers_at_its_default_precision():
    weights, vocabulary = Checkpoint.of(Trained.read(None, "generator")), Vocabulary(FLAN)
    assert not torch.equal(weights["lm_head"], weights["shared"])
    tokens, script = vocabulary.encode(["Paraphrase: where is my bag", "can you find my luggage"])
    prompt = Prompt(tokens, nn.functional.normalize(torch.ones(768), dim=0), 1, 30)
    expected = reference_logits(ControlledT5.of(weights), prompt, script).softmax(1)
    (found,) = decoded_logits(Decoder(weights, Hardware.choose()), [prompt], [[script]])
    assert (found.softmax(1) - expected).abs().sum(1).mean() / 2 < 0.1


@pytest.mark.parametrize("k", [1, 10, 50])
def test_the_grouped_search_finds_the_best_tokens(k):
    logits = torch.randn(7, 32000, generator=torch.Generator().manual_seed(k))
    logits[0, ::1000] += 9  # all in one group
    for found, expected in zip(top(logits, k), logits.topk(k), strict=True):
        assert torch.equal(found, expected)


@pytest.mark.parametrize("precision", ["bf16", Hardware.choose("cpu").precision])
@pytest.mark.parametrize("vnni", [False, True])
def test_lowered_layers_keep_outputs_and_gradients(precision, vnni, monkeypatch):
    monkeypatch.setattr("components.models.precision.HAS_VNNI", vnni)
    torch.manual_seed(0)
    exact = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 33).requires_grad_(False))
    exact[1].weight[0] = 1  # sums of neighbouring products that would overflow 16 bits
    lowered = Hardware(CPU, precision).prepare(deepcopy(exact))
    x, results = torch.randn(20, 64), []
    for model in (exact, lowered):
        y = model(x)
        y.tanh().sum().backward()
        results.append((y, model[0].weight.grad))
    for wanted, found in zip(*results, strict=True):
        assert (found - wanted).norm() < 0.05 * wanted.norm()


def test_each_key_is_one_token_and_comes_back():
    vocabulary = Vocabulary(FLAN)
    assert {len(tokens) for tokens in vocabulary.encode(STAND_INS)} == {2}
    text = "ask [KEY_3]'s son ([KEY_0]) about [KEY_9]."
    assert vocabulary.decode(vocabulary.encode([text])) == [text]


def test_sampling_follows_the_seed_and_never_returns_a_cut_off_text(tiny_t5):
    generator = Generator(untrained(tiny_t5), Hardware.choose())
    requests = [
        Request("a b", torch.ones(8), 3, "a", Sampling(temperature=9)),
        Request("c", torch.ones(8), 2, "c d e f", Sampling(top_k=1)),
    ]
    first, again, other = (generator.sample_tokens(requests, seed) for seed in (0, 0, 1))
    assert first == again != other
    assert [len(set(map(tuple, samples))) for samples in first] == [3, 1]
    assert len(first[0][0]) < len(first[1][0])
    assert all(END not in tokens for samples in first for tokens in samples)
    assert generator.generate(requests, 0) == [[], []]


KERNEL_DIGEST = """
import zlib, numpy as np
from components.models import kernels
random = np.random.default_rng(0)
floats = lambda *shape: random.standard_normal(shape, "f")
store = (floats(99, 2, 4, 64).view("u4") >> 16).astype("u2")
places = random.integers(0, 99, (9, 70))
attended = kernels.attend(floats(9, 4, 64), store, places, floats(1, 4, 70))
rows, unsigned = floats(9, 200), np.empty((9, 200), "u1")
found = [attended, kernels.gated_gelu(rows), kernels.normalised(rows, rows[0], 1e-6), unsigned]
found += [*kernels.round_weights(rows), kernels.round_inputs(rows, rows[0] / 9 + 128, unsigned)]
print(*map(zlib.crc32, found))
"""


def test_kernels_give_the_same_bits_when_compiled_and_when_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    compiled, cached = (check_output([sys.executable, "-c", KERNEL_DIGEST]) for _ in range(2))
    assert list(tmp_path.rglob("*.nbc"))
    assert compiled == cached
