"""What a training job needs to know of a model, with no Ray in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import save_file
from torch import Tensor, nn

from components.models.folder import WEIGHTS, write_config
from components.models.precision import Hardware


@dataclass(frozen=True)
class Course:
    kind: str
    config: dict[str, Any]
    # Builds a module that maps a batch to its mean loss and its number of examples.
    learner: Callable[[dict[str, Any], Hardware], nn.Module]
    batches: Sequence[Any]
    validation: Sequence[Any]
    learning_rate: float
    fixed: dict[str, Tensor]  # saved with the weights, but not learnt

    def save(self, learner: nn.Module, folder: Path, record: dict[str, Any]) -> None:
        weights = {name.removeprefix("model."): w for name, w in learnt(learner).items()}
        save_file({k: w.half().cpu() for k, w in (weights | self.fixed).items()}, folder / WEIGHTS)
        write_config(folder, self.kind, {**self.config, "training": record})


def learnt(learner: nn.Module) -> dict[str, Tensor]:
    return {name: w.detach() for name, w in learner.named_parameters() if w.requires_grad}
