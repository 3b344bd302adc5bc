from copy import deepcopy

import pytest
import torch
from torch import nn

from components.models.decoder import Decoder
from components.models.folder import SHIPPED
from components.models.generator import Generator, Request, Sampling, merged
from components.models.precision import Hardware
from components.models.t5 import ControlledT5
from components.models.vocabulary import END, STAND_INS, Vocabulary, padded

CPU = torch.device("cpu")
FLAN = "google/flan-t5-base"


def reference_logits(model, states, present, tokens):
    inputs = torch.tensor([[0, *tokens[:-1]]])
    outputs = model.t5(
        encoder_outputs=(states[None],), attention_mask=present[None], decoder_input_ids=inputs
    )
    return outputs.logits[0]


def decoded_logits(decoder, memory, scripts):
    """Makes each sample say its script, and records the logits that it saw."""
    flat = [script for some in scripts for script in some]
    seen = [[] for _ in flat]

    def choose(logits, rows):
        step = max(map(len, seen))
        going = [i for i, script in enumerate(flat) if len(script) > step]
        for i, row in zip(going, rows, strict=True):
            seen[i].append(logits[row].clone())
        return torch.tensor([flat[i][step] for i in going])

    assert decoder(*memory, [len(some) for some in scripts], 30, choose) == scripts
    return [torch.stack(steps) for steps in seen]


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_logits_match_transformers_as_rows_split_and_end(tiny_t5, seed):
    torch.manual_seed(seed)

    def tokens(most):
        return [*torch.randint(5, 7, (int(torch.randint(most, ())),)).tolist(), END]

    model = ControlledT5(tiny_t5, 8).eval()
    memory = model.memory(padded([tokens(12) for _ in range(5)]), torch.randn(5, 8))
    scripts = [[tokens(4 + 5 * i) for _ in range(1 + (i + seed) % 5)] for i in range(5)]
    found = iter(decoded_logits(Decoder(model.t5.decoder, model.logits), memory, scripts))
    for states, present, some in zip(*memory, scripts, strict=True):
        for script in some:
            expected = reference_logits(model, states, present, script)
            torch.testing.assert_close(next(found), expected, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_the_shipped_generator_agrees_with_transformers_at_its_default_precision():
    model, vocabulary = merged(SHIPPED / "generator").eval(), Vocabulary(FLAN)
    assert not torch.equal(model.t5.lm_head.weight, model.t5.shared.weight)
    prompt, script = vocabulary.encode(["Paraphrase: where is my bag", "can you find my luggage"])
    inputs = padded([prompt]), nn.functional.normalize(torch.ones(1, 768))
    states, present = model.memory(*inputs)
    expected = reference_logits(model, states[0], present[0], script).softmax(1)

    generator = Generator(model, FLAN, Hardware.choose("cpu"))
    (found,) = decoded_logits(generator.decoder, model.memory(*inputs), [[script]])
    assert (found.softmax(1) - expected).abs().sum(1).mean() / 2 < 0.1


@pytest.mark.parametrize("precision", ["bf16", Hardware.choose("cpu").precision])
def test_lowered_layers_keep_outputs_and_gradients(precision):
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
    generator = Generator(ControlledT5(tiny_t5, 8), tiny_t5, Hardware(CPU, "fp32"))
    requests = [Request("a b", torch.ones(8), 3, "a"), Request("c", torch.ones(8), 2, "c")]
    first, again, other = (generator.sample_tokens(requests, Sampling(), s) for s in (0, 0, 1))
    assert first == again != other
    assert [len(samples) for samples in first] == [3, 2]
    assert all(END not in tokens for samples in first for tokens in samples)
    assert generator.generate(requests, Sampling(), 0) == [[], []]
