"""Finished chunks on disk, so that an interrupted job resumes."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from pydantic import TypeAdapter

from components.files.writing import whole
from components.plan import Plan
from components.records import Harvest
from components.settings import ModelChoice

FORMAT = 1
HARVEST = TypeAdapter(Harvest)


class Parts:
    """A hidden folder beside the output, with one JSON file for each finished chunk."""

    def __init__(self, output: Path, plan: Plan, choice: ModelChoice) -> None:
        self.root = output.with_name(f".{output.name}.parts")
        job = (FORMAT, plan.digest, plan.settings, choice.digest())
        self.folder = self.root / sha256(ascii(job).encode()).hexdigest()[:32]

    def open(self) -> bool:
        """Returns whether the work of a different job had to be thrown away."""
        self.root.mkdir(mode=0o700, exist_ok=True)
        others = [folder for folder in self.root.iterdir() if folder != self.folder]
        for folder in others:
            shutil.rmtree(folder)
        self.folder.mkdir(exist_ok=True)
        return bool(others)

    def path(self, number: int) -> Path:
        return self.folder / f"{number:09}.json"

    def has(self, number: int) -> bool:
        return self.path(number).exists()

    def save(self, number: int, harvest: Harvest) -> None:
        with whole(self.path(number)) as file:
            file.write(json.dumps(asdict(harvest)).encode())

    def harvests(self, chunks: int) -> Iterator[Harvest]:
        for number in range(chunks):
            yield HARVEST.validate_python(json.loads(self.path(number).read_bytes()))

    def remove(self) -> None:
        shutil.rmtree(self.root)
