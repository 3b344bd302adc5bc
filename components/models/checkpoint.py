"""A T5's weights with a trained folder's on top, read one tensor at a time."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from torch import Tensor
from transformers import T5Config
from transformers.utils import cached_file

from components.models.folder import Trained
from components.models.hub import WEIGHTS, loading


class Checkpoint:
    def __init__(self, base_model: str, learnt: dict[str, Tensor], scale: float = 1) -> None:
        self.base_model, self.learnt, self.scale = base_model, learnt, scale
        with loading(base_model):
            self.config: Any = T5Config.from_pretrained(base_model)
            # Large models come in shards, with an index.
            index = cached_file(
                base_model,
                f"{WEIGHTS}.index.json",
                _raise_exceptions_for_missing_entries=False,
                _raise_exceptions_for_connection_errors=False,
            )
            shards = json.loads(Path(index).read_bytes())["weight_map"] if index else {"": WEIGHTS}
            paths = [cached_file(base_model, shard) for shard in set(shards.values())]
        self.files = {name: path for path in paths for name in safe_open(path, "pt").offset_keys()}

    @classmethod
    def of(cls, trained: Trained) -> "Checkpoint":
        return cls(trained.config["base_model"], trained.weights(), trained.config["scale"])

    def __getitem__(self, layer: str) -> Tensor:
        """The layer's weight. The file is opened anew, so that what was read leaves memory."""
        if (weight := self.learnt.get(f"t5.{layer}.weight")) is not None:
            return weight.float()
        if layer == "lm_head" and "lm_head.weight" not in self.files:
            return self["shared"]
        with safe_open(self.files[f"{layer}.weight"], "pt") as file:
            weight = file.get_tensor(f"{layer}.weight").float()
        if (down := self.learnt.get(f"t5.{layer}.lora_A.default.weight")) is None:
            return weight
        up = self.learnt[f"t5.{layer}.lora_B.default.weight"]
        return weight.addmm(up.float(), down.float(), alpha=self.scale)

    def merged(self) -> dict[str, Tensor]:
        """What was learnt, with each adapter added into its layer."""
        adapted = {name.split(".lora_")[0] for name in self.learnt if ".lora_" in name}
        whole = {name: weight for name, weight in self.learnt.items() if ".lora_" not in name}
        return whole | {f"{layer}.weight": self[layer.removeprefix("t5.")] for layer in adapted}
