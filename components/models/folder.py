"""A trained model's folder: `model.json` and `weights.safetensors`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from components.errors import InputError
from components.files.places import Location, Place, place, same_file, whole

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights"
MAKERS = {"generator": "train generator", "msfnet": "train msfnet", "index": "index"}
CONFIG, WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True, repr=False)
class Trained:
    """The folder's content. It travels to workers, so they need no access to the folder."""

    name: str
    description: bytes
    content: bytes

    @classmethod
    def read(cls, location: Location | Place | None, kind: str) -> "Trained":
        folder, remedy = place(location or SHIPPED / kind), f"`rayphrase {MAKERS[kind]}` wrote"
        try:
            config = json.loads(description := (folder / CONFIG).read_bytes())
            newer, found = config["format"] > FORMAT, config["kind"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder} has no readable {CONFIG}; give a folder that {remedy}."
            ) from error
        if newer:
            raise InputError(
                f"{folder} has format {config['format']} and this release reads up to {FORMAT}; "
                "upgrade rayphrase."
            )
        if found != kind or not (folder / WEIGHTS).is_file():
            raise InputError(f"{folder} holds no {kind}; give a folder that {remedy}.")
        return cls(str(folder), description, (folder / WEIGHTS).read_bytes())

    def write(self, folder: Place) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with whole(folder / CONFIG) as description, whole(folder / WEIGHTS) as content:
            description.write(self.description)
            content.write(self.content)

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.description))

    def weights(self) -> dict[str, "Tensor"]:
        from safetensors import SafetensorError
        from safetensors.torch import load  # late: it brings in PyTorch

        try:
            return load(self.content)
        except SafetensorError as error:
            raise InputError(f"{self.name}/{WEIGHTS} is damaged; copy it again.") from error


def write_trained(
    folder: Place, kind: str, config: dict[str, Any], weights: dict[str, "Tensor"]
) -> None:
    from safetensors.torch import save

    text = json.dumps({"format": FORMAT, "kind": kind, **config}, ensure_ascii=False, indent=1)
    Trained(str(folder), f"{text}\n".encode(), save(weights)).write(folder)


def model_folder(location: str, kind: str, inputs: Sequence[str]) -> Place:
    """Refuses, before any work is done, a folder that holds the input or another kind of model."""
    folder = place(location)
    if folder.is_file() or any(same_file(folder, place(path)) for path in inputs):
        raise InputError(f"{folder} is a file or an input; name a new folder.")
    if (folder / CONFIG).is_file():
        Trained.read(folder, kind)
    return folder


def located(model: str) -> str:
    """A model's name, or its folder in full, since workers run elsewhere."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model
