"""A first projection of the sentence embedding, so that a new generator can read it at once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from components.batching import groups
from components.models.encoder import Encoder
from components.models.precision import Hardware
from components.models.t5 import ControlledT5
from components.models.vocabulary import Vocabulary, padded
from components.protocols import vectors_of

TEXTS, AT_ONCE, RIDGE, LOUDNESS = 4000, 200, 0.3, 2.0


@torch.no_grad()
def fitted_projection(texts: Sequence[str], base_model: str, encoder_name: str) -> Tensor:
    """Least squares from each text's embedding to the mean of T5's own states for it."""
    hardware = Hardware.choose("cpu")
    encoder, vocabulary = Encoder(encoder_name, hardware), Vocabulary(base_model)
    model = ControlledT5(base_model, encoder.width)
    hardware.prepare(model.t5.encoder)
    embeddings, means, lengths = [], [], []
    for some in groups(texts[:TEXTS], AT_ONCE):
        embeddings.append(vectors_of(encoder.encode(some)))
        memory, present = model.memory(padded(vocabulary.encode(some)), embeddings[-1])
        states, present = memory[:, 1:], present[:, 1:]
        means.append((states * present[..., None]).sum(1) / present.sum(1, keepdim=True))
        lengths.append(states[present].norm(dim=1))
    x, y = torch.cat(embeddings), torch.cat(means)
    fitted = torch.linalg.solve(x.T @ x + RIDGE * torch.eye(encoder.width), x.T @ (y - y.mean(0)))
    # A mean is fainter than a token, and has to be heard beside the prompt's.
    gain = LOUDNESS * torch.cat(lengths).mean() / (x @ fitted).norm(dim=1).mean().clamp_min(1e-3)
    projection: Tensor = (gain * fitted).T.contiguous()
    return projection
