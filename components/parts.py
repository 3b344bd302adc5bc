"""Finished chunks beside the output, so that an interrupted job resumes."""

import json
from collections.abc import Iterator
from hashlib import sha256

from pydantic import TypeAdapter

from components.files.places import Place, remove_folder, whole
from components.plan import Plan
from components.records import Harvest
from components.settings import ModelChoice

FORMAT = 1
HARVEST = TypeAdapter(Harvest)


class Parts:
    """A hidden folder with one JSON file for each finished chunk."""

    def __init__(self, output: Place, plan: Plan, choice: ModelChoice) -> None:
        self.root = output.parent / f".{output.name}.parts"
        job = (FORMAT, plan.digest, plan.settings, choice.digest())
        self.folder = self.root / sha256(ascii(job).encode()).hexdigest()[:32]
        self.finished: set[int] = set()

    def open(self) -> bool:
        """Returns whether the work of a different job had to be thrown away."""
        self.root.mkdir(mode=0o700, exist_ok=True)
        others = [folder for folder in self.root.iterdir() if folder.name != self.folder.name]
        for folder in others:
            remove_folder(folder)
        self.folder.mkdir(exist_ok=True)
        names = (path.name.removesuffix(".json") for path in self.folder.iterdir())
        self.finished = {int(name) for name in names if name.isdigit()}
        return bool(others)

    def path(self, number: int) -> Place:
        return self.folder / f"{number:09}.json"

    def save(self, number: int, harvest: Harvest) -> None:
        with whole(self.path(number)) as file:
            file.write(json.dumps(harvest, default=vars).encode())
        self.finished.add(number)

    def harvests(self) -> Iterator[Harvest]:
        for number in sorted(self.finished):
            yield HARVEST.validate_python(json.loads(self.path(number).read_bytes()))

    def remove(self) -> None:
        remove_folder(self.root)
