"""The frozen sentence encoder, with MCPG's dropout at inference."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from components.batching import like_lengths
from components.models.hub import loading
from components.models.precision import Hardware
from components.protocols import Encoded, vectors_of

BATCH_CHARACTERS = 2500


class Encoder:
    def __init__(self, name: str, hardware: Hardware) -> None:
        self.name, self.device = name, hardware.device
        with loading(name):
            model = SentenceTransformer(
                name, device="cpu", model_kwargs={"attn_implementation": "eager"}
            )
        self.width: int = model.get_embedding_dimension()
        self.model = hardware.prepare(model.eval().requires_grad_(False))

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        encoded = {}
        for batch in like_lengths([len(text) + 8 for text in texts], BATCH_CHARACTERS):
            features = self.model.preprocess([texts[i] for i in batch])
            out = self.model({k: to(value, self.device) for k, value in features.items()})
            vectors = nn.functional.normalize(out["sentence_embedding"]).cpu()
            states, lengths = out["token_embeddings"].half().cpu(), out["attention_mask"].sum(1)
            for row, i in enumerate(batch):
                encoded[i] = Encoded(texts[i], vectors[row], states[row, : lengths[row]].clone())
        return [encoded[i] for i in range(len(texts))]

    def disturb(self, texts: Sequence[str], dropout: float, seed: int) -> Tensor:
        """One embedding of each text with the encoder's own dropout on."""
        with self.dropping(dropout), torch.random.fork_rng([]):
            torch.manual_seed(seed)
            return vectors_of(self.encode(texts))

    @contextmanager
    def dropping(self, rate: float) -> Iterator[None]:
        for module in self.model.modules():
            if isinstance(module, nn.Dropout):
                module.p = rate
        self.model.train()
        try:
            yield
        finally:
            self.model.eval()


def to(value: object, device: torch.device) -> object:
    return value.to(device) if isinstance(value, Tensor) else value
