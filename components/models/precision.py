"""Where a model runs, and in which number format."""

import platform
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor, nn

from components.errors import InputError
from components.memory import release_memory

Precision = Literal["int8", "bf16", "fp32"]
Model = TypeVar("Model", bound=nn.Module)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision

    @classmethod
    def choose(cls, device: str | None = None) -> "Hardware":
        """The named device, or CUDA where there is one, with its fastest format."""
        if (device or "").startswith("cuda") and not torch.cuda.is_available():
            raise InputError("This machine has no CUDA device that PyTorch can use; use the cpu.")
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        if chosen.type == "cuda":
            return cls(chosen, "bf16")
        if not torch.backends.mkldnn.is_available():
            return cls(chosen, "fp32")
        if platform.machine() in ("x86_64", "AMD64"):
            return cls(chosen, "int8")
        return cls(chosen, "bf16" if torch.ops.mkldnn._is_mkldnn_bf16_supported() else "fp32")

    def prepare(self, model: Model) -> Model:
        """Move the model here and lower its frozen linear layers, in place."""
        if self.precision != "fp32":
            lowered = Int8Linear if self.precision == "int8" else Bf16Linear
            learning = any(weight.requires_grad for weight in model.parameters())
            for parent in list(model.modules()):
                for name, child in parent.named_children():
                    if isinstance(child, nn.Linear) and not child.weight.requires_grad:
                        setattr(parent, name, lowered(child, learning))
            # What is left still points into the checkpoint, and would keep all of it in memory.
            for weight in model.parameters():
                weight.data = weight.data.clone()
            release_memory()
        return model.to(self.device)


class LoweredLinear(nn.Module):
    """A frozen linear layer that takes and gives fp32, but multiplies in a smaller format."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.bias = linear.bias
        # transformers and peft read a layer's activation type from its `weight`.
        self.weight = nn.Parameter(torch.empty(0), requires_grad=False)


class Bf16Linear(LoweredLinear):
    def __init__(self, linear: nn.Linear, learning: bool) -> None:
        super().__init__(linear)
        self.matrix = nn.Buffer(linear.weight.bfloat16(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        y = nn.functional.linear(x.bfloat16(), self.matrix).float()
        return y if self.bias is None else y + self.bias


class Int8Linear(LoweredLinear):
    def __init__(self, linear: nn.Linear, learning: bool) -> None:
        super().__init__(linear)
        self.matrix = Int8Matrix(linear.weight)
        self.transposed = Int8Matrix(linear.weight.T) if learning else None

    def forward(self, x: Tensor) -> Tensor:
        y = Int8Product.apply(x, self) if x.requires_grad else self.matrix.times(x)
        return y if self.bias is None else y + self.bias


class Int8Matrix:
    """Weights packed for oneDNN, with a scale for each output."""

    def __init__(self, weight: Tensor) -> None:
        # Without VNNI, neighbouring products are summed in 16 bits: bound the pairs as well.
        pairs = nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2)).sum(2)
        self.scales = torch.maximum(largest(weight), largest(pairs)).squeeze(1) / 127
        rounded = (weight / self.scales[:, None]).round_().to(torch.int8).contiguous()
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        # Inputs are shifted by 128 to be unsigned. oneDNN would work this out anew on each call.
        self.unshift = -128 * rounded.sum(1) * self.scales
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def times(self, x: Tensor, offset: Tensor | float = 128.5) -> Tensor:
        """Each row of `x` gets its own scale, so rows in a batch never affect each other."""
        rows = x.reshape(-1, x.shape[-1])
        scale = largest(rows) / 126.9
        # PyTorch casts to uint8 three times as fast by way of int16.
        unsigned = (rows * scale.reciprocal()).add_(offset).to(torch.int16).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 0, self.packed, self.scales, self.zero_points,
            self.unshift, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return y.mul_(scale).view(*x.shape[:-1], -1)


class Int8Product(torch.autograd.Function):
    """Lets gradients pass through a frozen int8 layer, in int8 too."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.matrix.times(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # Rounding at random keeps a softmax's long tail, which rounding to nearest would zero.
        offset = 128 + torch.rand(gradient.shape[-1])
        return context.layer.transposed.times(gradient, offset), None


def largest(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-20)
