"""A batched decode loop over T5's weights.

Samples of one prompt share its cross-attention memory. Samples that have so far said the same
share a row of the batch, and a row leaves the batch when its samples end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from components.models.vocabulary import END, PAD

MAX_TOKENS, CACHE_STEPS = 256, 6
# Takes the logits of every row and the row of every unfinished sample; gives each a token.
Chooser = Callable[[Tensor, Tensor], Tensor]


@dataclass
class Memory:
    """The encoded prompts, as each layer's keys and values."""

    layers: list[Tensor]  # each [2, prompt, head, place, width]
    bias: Tensor  # [prompt, 1, 1, place]; hides padding
    seats: int  # places for samples beside each prompt

    def attend(self, layer: int, queries: Tensor, seat: Tensor) -> Tensor:
        """Rows take their seats by their prompts, so that no key or value is copied."""
        keys, values = self.layers[layer]
        seated = queries.new_zeros(len(keys) * self.seats, *queries.shape[1:])
        seated[seat] = queries
        seated = seated.unflatten(0, (-1, self.seats)).transpose(1, 2)
        found = attend(seated, keys, values, self.bias)
        return found.transpose(1, 2).flatten(0, 1)[seat].flatten(1)

    def shrink(self, seat: Tensor) -> Tensor:
        """Forget finished prompts once they are half of all. Returns the new seats."""
        live, prompt = (seat // self.seats).unique(return_inverse=True)
        if 2 * len(live) > len(self.bias):
            return seat
        self.layers, self.bias = [layer[:, live] for layer in self.layers], self.bias[live]
        return prompt * self.seats + seat % self.seats


class Layer(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        own, cross, feed = block.layer
        attention, to_memory, dense = own.SelfAttention, cross.EncDecAttention, feed.DenseReluDense
        self.heads, self.activation = attention.n_heads, dense.act
        self.gated = hasattr(dense, "wi_0")
        self.norms = nn.ModuleList(part.layer_norm for part in block.layer)
        self.qkv, self.out = fused(attention.q, attention.k, attention.v), attention.o
        self.cross_q, self.cross_out = to_memory.q, to_memory.o
        self.cross_kv = fused(to_memory.k, to_memory.v)
        self.up = fused(dense.wi_0, dense.wi_1) if self.gated else dense.wi
        self.down = dense.wo

    def forward(
        self, x: Tensor, cache: Tensor, bias: Tensor, recall: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """`cache` is [2, step, row, head, width], with its last step still to be written."""
        qkv = self.qkv(self.norms[0](x)).unflatten(1, (3, self.heads, -1)).transpose(0, 1)
        cache[:, -1] = qkv[1:]
        keys, values = cache.permute(0, 2, 3, 1, 4)
        x = x + self.out(attend(qkv[0, :, :, None], keys, values, bias).flatten(1))

        queries = self.cross_q(self.norms[1](x)).unflatten(1, (self.heads, -1))
        x = x + self.cross_out(recall(queries))

        inner = self.up(self.norms[2](x))
        if self.gated:
            gate, inner = inner.chunk(2, dim=1)
            return x + self.down(self.activation(gate).mul_(inner))
        return x + self.down(self.activation(inner))


class Decoder(nn.Module):
    def __init__(self, stack: Any, logits: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.embed, self.norm, self.logits = stack.embed_tokens, stack.final_layer_norm, logits
        self.layers: Any = nn.ModuleList(Layer(block) for block in stack.block)
        self.head_shape = (stack.config.num_heads, stack.config.d_kv)
        positions = stack.block[0].layer[0].SelfAttention.compute_bias(MAX_TOKENS, MAX_TOKENS)
        self.position_bias = nn.Buffer(positions[:, :, -1:].contiguous(), persistent=False)

    @torch.inference_mode()
    def forward(
        self, states: Tensor, present: Tensor, samples: Sequence[int], limit: int, choose: Chooser
    ) -> list[list[list[int]]]:
        """The tokens of each prompt's samples. One that `limit` cut off lacks its end token."""
        device, seats = states.device, max(samples)
        memory = self.remember(states, present, seats)
        cache = states.new_empty(len(self.layers), 2, 0, len(samples), *self.head_shape)
        written = torch.full((sum(samples), limit), PAD, device=device)

        # One entry for each unfinished sample.
        sample = torch.arange(sum(samples), device=device)
        seat = torch.cat([p * seats + torch.arange(n) for p, n in enumerate(samples)]).to(device)
        row = seat // seats
        tokens = torch.full((len(samples),), PAD, device=device)  # one for each row
        for step in range(limit):
            if step == cache.shape[2]:
                cache = grown(cache[:, :, :, : len(tokens)], rows=len(sample))
            row_seat = torch.zeros_like(tokens).scatter_reduce_(0, row, seat, "amax")
            logits = self.step(tokens, cache[:, :, : step + 1, : len(tokens)], memory, row_seat)
            written[sample, step] = chosen = choose(logits, row)
            going = chosen != END
            if not going.any():
                break
            sample, seat = sample[going], memory.shrink(seat[going])
            tokens, row = fork(cache[:, :, : step + 1], row[going], chosen[going])
        return [
            [[token for token in answer if token != PAD] for answer in answers.tolist()]
            for answers in written.split(list(samples))
        ]

    def remember(self, states: Tensor, present: Tensor, seats: int) -> Memory:
        layers = []
        for layer in self.layers:
            spread = states.new_zeros(*present.shape, 2, *self.head_shape)
            spread[present] = layer.cross_kv(states[present]).unflatten(1, (2, *self.head_shape))
            layers.append(spread.permute(2, 0, 3, 1, 4).contiguous())
        return Memory(layers, torch.where(present, 0.0, -torch.inf)[:, None, None], seats)

    def step(self, tokens: Tensor, cache: Tensor, memory: Memory, seat: Tensor) -> Tensor:
        x, bias = self.embed(tokens), self.position_bias[..., -cache.shape[2] :]
        for index, layer in enumerate(self.layers):
            x = layer(x, cache[index], bias, partial(memory.attend, index, seat=seat))
        return self.logits(self.norm(x))


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    # On sequences this short, the CPU's fused kernel is the slower one.
    return (queries @ keys.mT).add_(bias).softmax(-1) @ values


def grown(cache: Tensor, rows: int) -> Tensor:
    """Room for a few more steps, for only as many rows as there are unfinished samples."""
    layers, both, steps, used, *head = cache.shape
    larger = cache.new_empty(layers, both, steps + CACHE_STEPS, rows, *head)
    larger[:, :, :steps, :used] = cache
    return larger


def fork(cache: Tensor, row: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """One row for each distinct continuation. Returns each row's token and each sample's row.

    A row's first child stays in its place, so the cache is copied only where rows split or move.
    """
    span = int(chosen.max()) + 1
    children, child = (row * span + chosen).unique(return_inverse=True)
    parent, count = children // span, len(children)
    stays = (parent < count) & (parent.diff(prepend=parent[:1] - 1) > 0)
    free = torch.ones_like(stays)
    free[parent[stays]] = False
    place = parent.clone()
    place[~stays] = free.nonzero()[:, 0]
    cache[:, :, :, place[~stays]] = cache[:, :, :, parent[~stays]]
    return (children % span)[place.argsort()], place[child]


def fused(*parts: nn.Linear) -> nn.Linear:
    weight = torch.cat([part.weight for part in parts])
    linear = nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
    linear.weight = nn.Parameter(weight, requires_grad=False)
    return linear
