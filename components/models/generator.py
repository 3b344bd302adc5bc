"""The trained generator: prompts and embeddings in, sampled texts out."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, groupby
from math import ceil

import torch
from torch import Tensor

from components.memory import release_memory
from components.models.checkpoint import Checkpoint
from components.models.decoder import Chooser, Decoder, Prompt
from components.models.precision import Hardware
from components.models.vocabulary import END, PAD, UNKNOWN, Vocabulary
from components.protocols import Request

# Of prompts and expected answers in one batch. Each token's keys and values take 37 kB.
BATCH_TOKENS = {"cpu": 7000, "cuda": 80_000}
MAX_TOKENS = 256
FIRST_SENTINEL, GROUP = 32000, 32


class Generator:
    def __init__(self, weights: Checkpoint, hardware: Hardware) -> None:
        self.vocabulary, self.decoder = Vocabulary(weights.base_model), Decoder(weights, hardware)
        release_memory()

    def generate(self, requests: Sequence[Request], seed: int) -> list[list[str]]:
        """The samples of each request, less those that ran on far past the expected length."""
        return [
            self.vocabulary.decode([tokens for tokens in answers if tokens[-1] == END])
            for answers in self.sample_tokens(requests, seed)
        ]

    def sample_tokens(self, requests: Sequence[Request], seed: int) -> list[list[list[int]]]:
        device = self.decoder.device
        random = torch.Generator(device).manual_seed(seed)
        texts = self.vocabulary.encode([request.prompt for request in requests])
        likes = self.vocabulary.encode([request.like for request in requests])
        prompts = [
            Prompt(tokens, request.embedding, request.samples, token_limit(len(like)))
            for request, tokens, like in zip(requests, texts, likes, strict=True)
        ]
        answers: dict[int, list[list[int]]] = {}
        for batch in batches(prompts, BATCH_TOKENS[device.type]):
            release_memory()  # the batch's keys and values make the peak
            choose = sampler([requests[i] for i in batch], random)
            found = self.decoder([prompts[i] for i in batch], choose)
            answers.update(zip(batch, found, strict=True))
        return [answers[i] for i in range(len(requests))]


def token_limit(expected: int) -> int:
    return min(3 * expected // 2 + 10, MAX_TOKENS)


def batches(prompts: Sequence[Prompt], budget: int) -> list[list[int]]:
    """Prompts of like length, in batches of like size: a small last batch would be slow."""
    order = sorted(range(len(prompts)), key=lambda i: prompts[i].limit)
    loads = [len(prompts[i].tokens) + prompts[i].samples * prompts[i].limit / 2 for i in order]
    size = sum(loads) / max(ceil(sum(loads) / budget), 1)
    starts = zip(order, accumulate(loads, initial=0.0), strict=False)
    return [[i for i, _ in batch] for _, batch in groupby(starts, key=lambda s: s[1] // size)]


def sampler(requests: Sequence[Request], random: torch.Generator) -> Chooser:
    settings = torch.tensor([request.sampling for request in requests], device=random.device)
    return partial(choose, settings, max(request.sampling.top_k for request in requests), random)


def choose(
    settings: Tensor, k: int, random: torch.Generator, logits: Tensor, row: Tensor, prompt: Tensor
) -> Tensor:
    top_k, top_p, temperature = settings[prompt].T[..., None]
    logits[:, PAD] = logits[:, UNKNOWN] = -torch.inf
    best, tokens = top(logits[:, :FIRST_SENTINEL], k)
    beyond = torch.arange(k, device=logits.device) >= top_k
    chances = (best[row] / temperature).masked_fill_(beyond, -torch.inf).softmax(1)
    chances.masked_fill_(chances.cumsum(1) - chances > top_p, 0)
    return tokens[row, torch.multinomial(chances, 1, generator=random)[:, 0]]


def top(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`topk`, but faster: the k best lie within the k groups that have the best maxima."""
    count = logits.shape[1] // GROUP
    groups = logits.unflatten(1, (GROUP, count)).amax(1).topk(k, sorted=False).indices
    tokens = (groups[..., None] + count * torch.arange(GROUP, device=logits.device)).flatten(1)
    best, chosen = logits.gather(1, tokens).topk(k)
    return best, tokens.gather(1, chosen)
