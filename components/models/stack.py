"""T5's encoder and decoder for inference, over tokens that lie end to end with no padding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import ACT2FN
from transformers.models.t5.modeling_t5 import T5Attention

from components.models import kernels
from components.models.checkpoint import Checkpoint
from components.models.precision import Hardware

NOWHERE = -1
TANH_GELU = "gelu_pytorch_tanh"  # the same as gelu_new, in one pass


@dataclass
class Context:
    """What each row attends to. Rows may share slots, so no key or value is stored twice."""

    store: Tensor  # [layer, slot, key or value, head, width]
    places: Tensor  # [row, place]: slots, then NOWHERE
    bias: Tensor  # [row or 1, head, place]

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        store = self.store[layer]
        if store.is_cpu and store.dtype == torch.bfloat16:
            given = queries.contiguous(), store.view(torch.uint16), self.places, self.bias
            return torch.from_numpy(kernels.attend(*(each.numpy() for each in given))).flatten(1)
        entries, bias = self.gathering
        # Moved as 8-byte words, which is several times as fast.
        gathered = store.flatten(0, 2).view(torch.int64)[entries].view(store.dtype)
        keys, values = gathered.unflatten(0, (2, *bias.shape[:2], -1))
        scores = queries[:, :, None].to(store.dtype) @ keys.mT + bias
        return (scores.softmax(3).to(store.dtype) @ values).flatten(1)

    @cached_property
    def gathering(self) -> tuple[Tensor, Tensor]:
        """NOWHERE reads the row's first slot, since an unwritten one may hold anything."""
        absent, heads = self.places == NOWHERE, self.store.shape[3]
        slots = self.places.where(~absent, self.places[:, :1])[:, None]
        within = torch.arange(2 * heads, device=slots.device).view(2, 1, heads, 1)
        bias = self.bias.where(~absent[:, None], -torch.inf)[:, :, None]
        return (2 * heads * slots + within).flatten(), bias


class Norm(nn.Module):
    def __init__(self, weight: Tensor, epsilon: float) -> None:
        super().__init__()
        self.weight, self.epsilon = nn.Buffer(weight.clone()), epsilon

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda:
            return nn.functional.rms_norm(x, self.weight.shape, self.weight, self.epsilon)
        return torch.from_numpy(kernels.normalised(x.numpy(), self.weight.numpy(), self.epsilon))


class Layer(nn.Module):
    def __init__(self, weights: Checkpoint, side: str, index: int, hardware: Hardware) -> None:
        super().__init__()
        config, block = weights.config, f"{side}.block.{index}.layer"
        self.index, self.heads, self.gated = index, config.num_heads, config.is_gated_act
        self.activation = ACT2FN[config.dense_act_fn.replace("gelu_new", TANH_GELU)]
        self.has_kernel = self.gated and config.dense_act_fn == "gelu_new"

        def fused(part: str, *names: str) -> nn.Module:
            return hardware.linear(torch.cat([weights[f"{block}.{part}.{n}"] for n in names]))

        last = 2 if side == "decoder" else 1
        self.norms = nn.ModuleList(
            Norm(weights[f"{block}.{i}.layer_norm"], config.layer_norm_epsilon)
            for i in range(last + 1)
        )
        self.qkv, self.out = fused("0.SelfAttention", *"qkv"), fused("0.SelfAttention", "o")
        if side == "decoder":
            self.cross_q, self.cross_kv, self.cross_out = (
                fused("1.EncDecAttention", *names) for names in ("q", "kv", "o")
            )
        self.up = fused(f"{last}.DenseReluDense", *(("wi_0", "wi_1") if self.gated else ["wi"]))
        self.down = fused(f"{last}.DenseReluDense", "wo")

    def forward(self, x: Tensor, slots: slice, own: Context, memory: Context | None) -> None:
        """Changes `x` in place. The rows' own keys and values go to `slots`."""
        qkv = self.qkv(self.norms[0](x)).unflatten(1, (3, self.heads, -1))
        own.store[self.index, slots] = qkv[:, 1:]
        x += self.out(own.attend(self.index, qkv[:, 0]))
        if memory is not None:
            queries = self.cross_q(self.norms[1](x)).unflatten(1, (self.heads, -1))
            x += self.cross_out(memory.attend(self.index, queries))
        x += self.down(self.activated(self.up(self.norms[-1](x))))

    def activated(self, inner: Tensor) -> Any:
        if self.has_kernel and inner.is_cpu:
            return torch.from_numpy(kernels.gated_gelu(inner.numpy()))
        if not self.gated:
            return self.activation(inner)
        gate, inner = inner.chunk(2, dim=1)
        return self.activation(gate).mul_(inner)


class Stack(nn.Module):
    def __init__(self, weights: Checkpoint, side: str, hardware: Hardware) -> None:
        super().__init__()
        self.config = config = weights.config
        self.bidirectional, self.storage = side == "encoder", hardware.storage
        depth = config.num_layers if self.bidirectional else config.num_decoder_layers
        self.layers = nn.ModuleList(Layer(weights, side, i, hardware) for i in range(depth))
        self.norm = Norm(weights[f"{side}.final_layer_norm"], config.layer_norm_epsilon)
        table = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"]
        self.biases = nn.Buffer(table.clone())

    def forward(
        self, x: Tensor, slots: slice, own: Context, memory: Context | None = None
    ) -> Tensor:
        for layer in self.layers:
            layer(x, slots, own, memory)
        states: Tensor = self.norm(x)
        return states

    def new_store(self, slots: int) -> Tensor:
        """An encoder never looks back at a layer, so its layers share one."""
        shape = slots, 2, self.config.num_heads, self.config.d_kv
        depth = 1 if self.bidirectional else len(self.layers)
        store = self.biases.new_empty(depth, *shape, dtype=self.storage)
        return store.expand(len(self.layers), *shape)

    def bias(self, positions: Tensor, places: int) -> Tensor:
        """For rows at these positions in their texts."""
        buckets = T5Attention._relative_position_bucket(
            torch.arange(places, device=positions.device) - positions[:, None],
            self.bidirectional,
            self.config.relative_attention_num_buckets,
            self.config.relative_attention_max_distance,
        )
        return self.biases[buckets].mT.contiguous()
