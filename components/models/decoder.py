"""A batched decode loop over T5's weights.

Samples of one prompt share its keys and values. Samples that have so far said the same share a
row of the batch, and a row leaves the batch when its samples end.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from components.batching import like_lengths
from components.models.checkpoint import Checkpoint
from components.models.precision import Hardware
from components.models.stack import NOWHERE, Context, Stack
from components.models.vocabulary import END, PAD

# More than this at once would only push the activations out of a CPU's cache.
ENCODER_TOKENS = {"cpu": 512, "cuda": 8192}
# Takes the logits of every row, then the row and the prompt of every unfinished sample.
# Gives each of those a token.
Chooser = Callable[[Tensor, Tensor, Tensor], Tensor]


class Prompt(NamedTuple):
    tokens: list[int]
    embedding: Tensor
    samples: int
    limit: int  # tokens in an answer


class Decoder(nn.Module):
    def __init__(self, weights: Checkpoint, hardware: Hardware) -> None:
        super().__init__()
        self.device, config = hardware.device, weights.config
        self.head = hardware.linear(weights["lm_head"])
        self.words = nn.Buffer(weights["shared"].to(hardware.storage, copy=True))
        self.projection = nn.Buffer(weights.learnt["projection.weight"].float())
        self.encoder, self.decoder = (Stack(weights, s, hardware) for s in ("encoder", "decoder"))
        if config.scale_decoder_outputs:
            self.decoder.norm.weight.mul_(config.d_model**-0.5)
        self.to(self.device)

    @torch.inference_mode()
    def forward(self, prompts: Sequence[Prompt], choose: Chooser) -> list[list[list[int]]]:
        """The tokens of each prompt's samples. One that its limit cut off lacks the end token."""
        memory = self.remember(prompts)
        samples, limits = torch.tensor([each[2:] for each in prompts], device=self.device).T
        store, used = self.decoder.new_store(int((samples * limits).sum())), 0
        written = samples.new_full((int(samples.sum()), int(limits.max())), PAD)

        # `sample`, `prompt` and `row` have an entry for each unfinished sample.
        sample, prompt = self.count(len(written)), torch.repeat_interleave(samples)
        row = prompt
        # `tokens`, `places` and the memory's places have one for each row.
        tokens, places = torch.full_like(samples, PAD), samples.new_empty(len(prompts), 0)
        for step in range(written.shape[1]):
            slots = slice(used, used := used + len(tokens))
            places = torch.cat([places, self.count(len(tokens))[:, None] + slots.start], dim=1)
            own = Context(store, places, self.decoder.bias(samples.new_tensor([step]), step + 1))
            logits = self.head(self.decoder(self.words[tokens].float(), slots, own, memory))
            written[sample, step] = chosen = choose(logits, row, prompt)

            going = ((chosen != END) & (limits[prompt] > step + 1)).nonzero()[:, 0]
            if not len(going):
                break
            sample, prompt = sample[going], prompt[going]
            children, row = (row * len(self.words) + chosen)[going].unique(return_inverse=True)
            parents, tokens = children // len(self.words), children % len(self.words)
            places, memory = places[parents], replace(memory, places=memory.places[parents])
        return [
            [[token for token in answer if token != PAD] for answer in answers.tolist()]
            for answers in written.cpu().split(samples.tolist())
        ]

    def remember(self, prompts: Sequence[Prompt]) -> Context:
        """MCPG's memory for each prompt: its embedding, then its encoded tokens."""
        lengths = [len(prompt.tokens) for prompt in prompts]
        store, used = self.decoder.new_store(sum(lengths) + len(prompts)), 0
        places = torch.full((len(prompts), max(lengths) + 1), NOWHERE, device=self.device)
        for some in like_lengths(lengths, ENCODER_TOKENS[self.device.type]):
            states, found = self.encode([prompts[i].tokens for i in some])
            embeddings = torch.stack([prompts[i].embedding for i in some]).to(self.device)
            places[some, 1 : 1 + found.shape[1]] = found.where(found == NOWHERE, found + used)
            places[some, 0] = used + len(states) + self.count(len(some))
            states = torch.cat([states, embeddings @ self.projection.T])
            slots = slice(used, used := used + len(states))
            for kept, layer in zip(store, self.decoder.layers, strict=True):
                kept[slots] = layer.get_submodule("cross_kv")(states).view(-1, *kept.shape[1:])
        return Context(store, places, self.projection.new_zeros(1, store.shape[3], places.shape[1]))

    def encode(self, prompts: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """The states of all tokens, end to end, and where each prompt's lie."""
        tokens = torch.tensor([token for each in prompts for token in each], device=self.device)
        lengths = tokens.new_tensor([len(each) for each in prompts])
        starts, steps = lengths.cumsum(0) - lengths, self.count(int(lengths.max()))
        places = (starts[:, None] + steps).where(steps < lengths[:, None], NOWHERE)
        prompt = torch.repeat_interleave(lengths)
        bias = self.encoder.bias(self.count(len(tokens)) - starts[prompt], len(steps))
        own = Context(self.encoder.new_store(len(tokens)), places[prompt], bias)
        return self.encoder(self.words[tokens].float(), slice(None), own), places

    def count(self, to: int) -> Tensor:
        return torch.arange(to, device=self.device)
