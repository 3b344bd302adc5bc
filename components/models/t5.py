"""The T5 that training and generation share."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import T5Config, T5ForConditionalGeneration

from components.models.hub import loading


class ControlledT5(nn.Module):
    """MCPG's generator: the decoder attends to an embedding, then to the encoded prompt."""

    def __init__(self, base_model: str, embedding_width: int) -> None:
        super().__init__()
        with loading(base_model):
            config = T5Config.from_pretrained(base_model, dropout_rate=0.0)
            if config.dense_act_fn == "gelu_new":
                config.dense_act_fn = "gelu_pytorch_tanh"  # the same function, in one kernel
            self.t5: Any = T5ForConditionalGeneration.from_pretrained(
                base_model, config=config, attn_implementation="eager", dtype=torch.float32
            ).requires_grad_(False)
        self.projection = nn.Linear(embedding_width, config.d_model, bias=False)
        nn.init.normal_(self.projection.weight, std=0.1)  # the scale of T5's encoder states

    def memory(self, prompts: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """What the decoder attends to, and which places of it are not padding."""
        present = prompts != 0
        states = self.t5.encoder(input_ids=prompts, attention_mask=present).last_hidden_state
        memory = torch.cat([self.projection(embeddings)[:, None], states], dim=1)
        return memory, nn.functional.pad(present, (1, 0), value=True)

    def logits(self, states: Tensor) -> Tensor:
        config = self.t5.config
        scale = config.d_model**-0.5 if config.scale_decoder_outputs else 1
        logits: Tensor = self.t5.lm_head(states * scale)
        return logits
