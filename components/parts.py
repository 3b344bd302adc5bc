"""Finished chunks on disk, so that an interrupted job resumes."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from components.files.writing import whole
from components.plan import Plan
from components.records import Candidate, Outcome
from components.settings import ModelChoice

FORMAT = 1


class Parts:
    """A hidden folder beside the output, with one JSON file for each finished chunk."""

    def __init__(self, output: Path, plan: Plan, choice: ModelChoice) -> None:
        self.root = output.with_name(f".{output.name}.parts")
        job = (FORMAT, plan.digest, plan.settings, plan.names, choice.digest())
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

    def save(self, number: int, outcomes: Sequence[Outcome]) -> None:
        with whole(self.path(number)) as file:
            file.write(json.dumps([asdict(outcome) for outcome in outcomes]).encode())

    def outcomes(self, chunks: int) -> Iterator[Outcome]:
        for number in range(chunks):
            for saved in json.loads(self.path(number).read_bytes()):
                lists = {k: [Candidate(**each) for each in saved[k]] for k in ("kept", "rejected")}
                yield Outcome(**saved | lists)

    def remove(self) -> None:
        shutil.rmtree(self.root)
