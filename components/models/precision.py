"""Where a model runs, and in which number format."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from components.errors import InputError
from components.memory import release_memory
from components.models import kernels

Precision = Literal["int8", "bf16", "fp32"]
Model = TypeVar("Model", bound=nn.Module)
# oneDNN compiles a kernel for each number of rows, so it is given few different ones.
ROW_STEP = 8
HAS_VNNI = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_vnni", "avx_vnni"))
IN_FP32: tuple[Any, ...] = (1.0, 0, torch.float32, "none", [], "")  # oneDNN's output, unscaled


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

    @property
    def storage(self) -> torch.dtype:
        """For embeddings, keys and values."""
        return torch.float32 if self.precision == "fp32" else torch.bfloat16

    def linear(
        self, weight: Tensor, bias: Tensor | None = None, learning: bool = False
    ) -> nn.Module:
        if self.precision == "int8":
            return Int8Linear(weight, bias, learning)
        return FloatLinear(weight.to(self.storage), bias)

    def prepare(self, model: Model) -> Model:
        """Move the model here and lower its frozen linear layers, in place."""
        if self.precision != "fp32":
            learning = any(weight.requires_grad for weight in model.parameters())
            for parent in list(model.modules()):
                for name, child in parent.named_children():
                    if isinstance(child, nn.Linear) and not child.weight.requires_grad:
                        setattr(parent, name, self.linear(child.weight, child.bias, learning))
                    elif isinstance(child, nn.Embedding) and not learning:
                        child.to(self.storage).register_forward_hook(lambda _, __, y: y.float())
            # What is left still points into the checkpoint, and would keep all of it in memory.
            for weight in model.parameters():
                weight.data = weight.data.clone()
            release_memory()
        return model.to(self.device)


class FrozenLinear(nn.Module):
    """Takes and gives fp32, but may multiply in a smaller format."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        (self.out_features, self.in_features), self.bias = weight.shape, bias
        # transformers and peft read a layer's activation type from its `weight`.
        self.weight = nn.Parameter(torch.empty(0), requires_grad=False)


class FloatLinear(FrozenLinear):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        self.matrix = nn.Buffer(weight, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        y = nn.functional.linear(x.to(self.matrix.dtype), self.matrix).float()
        return y if self.bias is None else y + self.bias


class Int8Linear(FrozenLinear):
    def __init__(self, weight: Tensor, bias: Tensor | None, learning: bool) -> None:
        super().__init__(weight, bias)
        self.matrix = Int8Matrix(weight)
        self.transposed = Int8Matrix(weight.T) if learning else None

    def forward(self, x: Tensor) -> Tensor:
        y = Int8Product.apply(x, self) if x.requires_grad else self.matrix.times(x)
        if self.bias is None:
            return y
        return y + self.bias if x.requires_grad else y.add_(self.bias)


class Int8Matrix:
    """Weights packed for oneDNN, with a scale for each output."""

    def __init__(self, weight: Tensor) -> None:
        rounded, scales, sums = map(torch.from_numpy, kernels.round_weights(array(weight)))
        # Inputs are shifted by 128 to be unsigned. oneDNN would work this out anew on each call.
        unshift, zero_points = -128 * sums * scales, torch.zeros(len(weight), dtype=torch.int64)
        self.product = (as_product if HAS_VNNI else as_convolution)(
            rounded, scales, zero_points, unshift
        )
        self.to_nearest = np.full(weight.shape[1], 128.5, np.float32)

    def times(self, x: Tensor, offsets: np.ndarray | None = None) -> Tensor:
        """Each row of `x` gets its own scale, so rows in a batch never affect each other."""
        rows = array(x).reshape(-1, x.shape[-1])
        spare = -len(rows) % ROW_STEP if len(rows) > ROW_STEP else 0
        unsigned = np.empty((len(rows) + spare, rows.shape[1]), np.uint8)
        scales = kernels.round_inputs(
            rows, self.to_nearest if offsets is None else offsets, unsigned
        )
        y = self.product(torch.from_numpy(unsigned))[: len(rows)]
        return y.mul_(torch.from_numpy(scales)).view(*x.shape[:-1], -1)


def as_product(weight: Tensor, *scaling: Tensor) -> Callable[[Tensor], Tensor]:
    packed = torch.ops.onednn.qlinear_prepack(weight, None)
    return lambda x: torch.ops.onednn.qlinear_pointwise.default(
        x, 1.0, 0, packed, *scaling, *IN_FP32
    )


def as_convolution(weight: Tensor, *scaling: Tensor) -> Callable[[Tensor], Tensor]:
    """Without VNNI, oneDNN's product packs the weights on every call. Its convolution does not."""
    window, shape = ([1, 1], [0, 0], [1, 1], 1), [1, weight.shape[1], 64, 1]
    packed = torch.ops.onednn.qconv_prepack(
        weight[..., None, None], scaling[0], 1.0, 0, *window, shape
    )

    def product(x: Tensor) -> Tensor:
        image = x[None, :, None].permute(0, 3, 1, 2)
        y: Tensor = torch.ops.onednn.qconv_pointwise.default(
            image, 1.0, 0, packed, *scaling, *window, *IN_FP32
        )
        return y[0, :, :, 0].T

    return product


class Int8Product(torch.autograd.Function):
    """Lets gradients pass through a frozen int8 layer, in int8 too."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.matrix.times(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # Rounding at random keeps a softmax's long tail, which rounding to nearest would zero.
        offsets = 128 + torch.rand(gradient.shape[-1]).numpy()
        return context.layer.transposed.times(gradient, offsets), None


def array(x: Tensor) -> np.ndarray:
    return x.detach().contiguous().numpy()
