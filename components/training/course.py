"""What a training job needs to know of a model, with no Ray in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import save
from torch import Tensor, nn

from components.models.folder import write_trained
from components.models.precision import Hardware


class Answer(NamedTuple):
    """How a learner did on a batch."""

    loss: Tensor
    examples: int
    accuracy: Tensor  # over pairs, or over tokens


@dataclass(frozen=True)
class Course:
    kind: str
    config: dict[str, Any]
    # Builds a module that maps a batch to an Answer.
    learner: Callable[[dict[str, Any], Hardware], nn.Module]
    batches: Sequence[Any]
    validation: Sequence[Any]
    learning_rate: float
    start: dict[str, Tensor]  # weights to begin with; any that are not learnt are saved as they are

    def begin(self, hardware: Hardware) -> nn.Module:
        learner = self.learner(self.config, hardware)
        learner.get_submodule("model").load_state_dict(self.start, strict=False)
        return learner

    def digest(self) -> str:
        digest = sha256(ascii((self.config, self.batches, self.learning_rate)).encode())
        digest.update(save(self.start))
        return digest.hexdigest()

    def save(self, learner: nn.Module, folder: Path, record: dict[str, Any]) -> None:
        weights = {name.removeprefix("model."): w for name, w in learnt(learner).items()}
        halved = {name: weight.half().cpu() for name, weight in (self.start | weights).items()}
        write_trained(folder, self.kind, {**self.config, "training": record}, halved)


def learnt(learner: nn.Module) -> dict[str, Tensor]:
    return {name: w.detach() for name, w in learner.named_parameters() if w.requires_grad}
