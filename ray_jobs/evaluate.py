"""Splits a labelled file, augments each training part on Ray, and compares classifiers."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from components.errors import InputError
from components.evaluation import Evaluation, Example, evaluate, leaks
from components.files.table import Row, Table
from components.settings import ModelChoice, Settings
from components.source import Source
from components.text.limits import is_usable
from components.text.words import fingerprint
from ray_jobs.augment import AugmentJob
from ray_jobs.cluster import Cluster, Watcher


@dataclass(frozen=True)
class EvaluateJob:
    source: Source
    test: Source | None
    settings: Settings
    choice: ModelChoice

    def run(self, cluster: Cluster, watcher: Watcher) -> Evaluation:
        AugmentJob(
            self.source, self.settings, self.choice
        ).plan()  # refuses bad settings before Ray starts
        rows, train = examples(self.source)
        test = examples(self.test)[1] if self.test else None
        if leaked := leaks(train, test or []):
            watcher.say(f"Warning: {leaked:,} test rows also stand in the training file.")
        from components.probes import probes  # late: it brings in transformers

        def augment(chosen: list[int], held_out: set[str]) -> list[Example]:
            watcher.say(f"Augmenting {len(chosen):,} training rows.")
            part = self.part([rows[i] for i in chosen], held_out)
            with TemporaryDirectory() as folder:
                job = AugmentJob(part, self.settings, self.choice)
                with job.merged(job.plan(), Path(folder, "rows"), cluster, watcher) as merge:
                    read = map(part.columns.read, merge.new_rows())
                    return [Example(str(text), str(label)) for text, label in read]

        return evaluate(train, test, augment, probes(self.choice.device), self.settings.seed)

    def part(self, rows: list[Row], held_out: set[str]) -> Source:
        """The source with only these rows, and with no test text in its pool."""
        table, pool = replace(self.source.table, rows=lambda: iter(rows)), self.source.pool
        if pool:
            texts = [t for t in self.source.pool_texts() if fingerprint(t) not in held_out]
            pool = Table.of_texts(texts)
        return Source(table, self.source.columns, pool)


def examples(source: Source) -> tuple[list[Row], list[Example]]:
    """The rows that have both a text and a label."""
    rows, found = [], []
    for row in source.table.rows():
        text, label = source.columns.read(row)
        if label is not None and is_usable(text):
            rows.append(row)
            found.append(Example(text, label))
    if not found:
        raise InputError(f"{source.table.name} has no labelled texts; name its label column.")
    return rows, found
