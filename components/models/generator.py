"""The trained generator: prompts and embeddings in, sampled texts out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from math import ceil
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor

from components.models.decoder import MAX_TOKENS, Decoder
from components.models.folder import WEIGHTS, read_config
from components.models.precision import Hardware
from components.models.t5 import ControlledT5
from components.models.vocabulary import END, PAD, UNKNOWN, Vocabulary, padded

# Samples times their expected length, and prompts times their length: these bound a batch's caches.
ANSWER_TOKENS, PROMPT_TOKENS = 5000, 2400
FIRST_SENTINEL = 32000


class Request(NamedTuple):
    prompt: str
    embedding: Tensor
    samples: int
    like: str  # a text of about the length that an answer should have


@dataclass(frozen=True)
class Sampling:
    top_k: int = 50
    top_p: float = 0.95
    temperature: float = 1.0

    def choose(self, random: torch.Generator, logits: Tensor, row: Tensor) -> Tensor:
        logits[:, [PAD, UNKNOWN]] = -torch.inf
        best, tokens = logits[:, :FIRST_SENTINEL].topk(self.top_k)
        chances = (best / self.temperature).softmax(1)
        chances[chances.cumsum(1) - chances > self.top_p] = 0
        return tokens[row, torch.multinomial(chances[row], 1, generator=random)[:, 0]]


class Generator:
    def __init__(self, model: ControlledT5, base_model: str, hardware: Hardware) -> None:
        self.vocabulary, self.device = Vocabulary(base_model), hardware.device
        model.eval().requires_grad_(False)
        self.decoder = model.t5.decoder = Decoder(model.t5.decoder, model.logits)
        self.model = hardware.prepare(model)

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> "Generator":
        return cls(merged(folder), read_config(folder, "generator")["base_model"], hardware)

    def generate(
        self, requests: Sequence[Request], sampling: Sampling, seed: int
    ) -> list[list[str]]:
        """The samples of each request, less those that ran on far past the expected length."""
        return [
            self.vocabulary.decode([tokens for tokens in answers if tokens[-1] == END])
            for answers in self.sample_tokens(requests, sampling, seed)
        ]

    @torch.inference_mode()
    def sample_tokens(
        self, requests: Sequence[Request], sampling: Sampling, seed: int
    ) -> list[list[list[int]]]:
        choose = partial(sampling.choose, torch.Generator(self.device).manual_seed(seed))
        prompts = self.vocabulary.encode([request.prompt for request in requests])
        likes = self.vocabulary.encode([request.like for request in requests])
        lengths = [len(like) + 4 for like in likes]
        samples = [request.samples for request in requests]
        answers: dict[int, list[list[int]]] = {}
        for batch in batches(prompts, lengths, samples):
            memory = self.model.memory(
                padded([prompts[i] for i in batch]).to(self.device),
                torch.stack([requests[i].embedding for i in batch]).to(self.device),
            )
            limit = token_limit(max(len(likes[i]) for i in batch))
            found = self.decoder(*memory, [samples[i] for i in batch], limit, choose)
            answers.update(zip(batch, found, strict=True))
        return [answers[i] for i in range(len(requests))]


def token_limit(expected: int) -> int:
    return min(3 * expected // 2 + 10, MAX_TOKENS)


def batches(prompts: list[list[int]], lengths: list[int], samples: list[int]) -> list[list[int]]:
    """Requests of like length, in batches of like size: a small last batch would be slow."""
    order = sorted(range(len(prompts)), key=lambda i: len(prompts[i]))
    loads = [
        max(samples[i] * lengths[i] / ANSWER_TOKENS, len(prompts[i]) / PROMPT_TOKENS) for i in order
    ]
    size = sum(loads) / max(ceil(sum(loads)), 1)
    starts = zip(order, accumulate(loads, initial=0.0), strict=False)
    return [[i for i, _ in batch] for _, batch in groupby(starts, key=lambda s: s[1] // size)]


def merged(folder: Path) -> ControlledT5:
    """The base model with the folder's adapter added into its weights."""
    config, weights = read_config(folder, "generator"), load_file(folder / WEIGHTS)
    projection = weights.pop("projection.weight")
    model = ControlledT5(config["base_model"], projection.shape[1]).requires_grad_(False)
    model.projection.weight.copy_(projection)
    for name, down in weights.items():
        if name.endswith(".lora_A.default.weight"):
            up = weights[name.replace("lora_A", "lora_B")]
            layer = model.get_parameter(name.replace("lora_A.default.", ""))
            layer.addmm_(up.float(), down.float(), alpha=config["scale"])
    return model
