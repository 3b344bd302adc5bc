"""A trained model on disk: `model.json` and `weights.safetensors`."""

import json
from pathlib import Path
from typing import Any

from components.errors import InputError

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights"
CONFIG, WEIGHTS = "model.json", "weights.safetensors"


def write_config(folder: Path, kind: str, config: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, "kind": kind, **config}, ensure_ascii=False, indent=1)
    (folder / CONFIG).write_text(text + "\n", encoding="utf-8")


def read_config(folder: Path, kind: str) -> dict[str, Any]:
    remedy = f"give a folder that `rayphrase train {kind}` wrote"
    try:
        config: dict[str, Any] = json.loads((folder / CONFIG).read_bytes())
        version, found = config.pop("format"), config.pop("kind")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} has no readable {CONFIG}; {remedy}.") from error
    if version > FORMAT:
        raise InputError(
            f"{folder} has format {version} and this release reads up to {FORMAT}; "
            "upgrade rayphrase."
        )
    if found != kind or not (folder / WEIGHTS).is_file():
        raise InputError(f"{folder} holds no {kind} weights; {remedy}.")
    return config
