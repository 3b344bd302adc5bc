"""MCPG's T5 as transformers runs it, for training."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from components.batching import like_lengths
from components.models.checkpoint import Checkpoint
from components.models.hub import loading

# A CPU pays for padding, and gains nothing from batches larger than this.
ENCODER_TOKENS = {"cpu": 240, "cuda": 20_000}


class ControlledT5(nn.Module):
    """MCPG's generator: the decoder attends to an embedding, then to the encoded prompt."""

    def __init__(self, base_model: str, embedding_width: int) -> None:
        super().__init__()
        with loading(base_model):
            self.t5: Any = T5ForConditionalGeneration.from_pretrained(
                base_model, dropout_rate=0.0, attn_implementation="eager", dtype=torch.float32
            ).requires_grad_(False)
        config = self.t5.config
        if config.dense_act_fn == "gelu_new":
            for block in (*self.t5.encoder.block, *self.t5.decoder.block):
                block.layer[-1].DenseReluDense.act = nn.GELU("tanh")
        self.projection = nn.Linear(embedding_width, config.d_model, bias=False)
        nn.init.normal_(self.projection.weight, std=0.1)  # the scale of T5's encoder states

    @classmethod
    def of(cls, weights: Checkpoint) -> "ControlledT5":
        """With the adapter added in: the reference for tests and benchmarks."""
        model = cls(weights.base_model, weights.learnt["projection.weight"].shape[1])
        model.load_state_dict(weights.merged(), strict=False)
        return model.eval().requires_grad_(False)

    def memory(self, prompts: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """What the decoder attends to, and which places of it are not padding."""
        present = prompts != 0
        lengths = present.sum(1).tolist()
        states = embeddings.new_zeros(*prompts.shape, self.t5.config.d_model)
        for some in like_lengths(lengths, ENCODER_TOKENS[prompts.device.type]):
            part = (some, slice(lengths[some[-1]]))
            states[part] = self.t5.encoder(prompts[part], present[part]).last_hidden_state
        memory = torch.cat([self.projection(embeddings)[:, None], states], dim=1)
        return memory, nn.functional.pad(present, (1, 0), value=True)

    def logits(self, states: Tensor) -> Tensor:
        config = self.t5.config
        scale = config.d_model**-0.5 if config.scale_decoder_outputs else 1
        logits: Tensor = self.t5.lm_head(states * scale)
        return logits
