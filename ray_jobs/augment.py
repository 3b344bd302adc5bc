"""The main job: the pipeline, mapped over a file's chunks by Ray Data."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray
from ray.exceptions import RayError

from components.errors import InputError, JobError
from components.files.table import Table
from components.files.writing import Writer
from components.memory import release_memory
from components.merge import ADDED, REJECTED, Merge
from components.parts import Parts
from components.plan import Plan, cut_chunks, make_plan
from components.records import Chunk, Harvest
from components.report import write_augment_report
from components.settings import ModelChoice, Settings
from components.source import Source
from components.summary import Summary
from ray_jobs.cluster import Cluster, Watcher

if TYPE_CHECKING:
    from components.pipeline import Pipeline

ATTEMPTS = 3
WORKER_GIGABYTES = 3


@dataclass(frozen=True)
class Outputs:
    rows: Path
    rejects: Path | None = None
    report: Path | None = None


@dataclass(frozen=True)
class AugmentJob:
    source: Source
    settings: Settings
    choice: ModelChoice

    def run(self, outputs: Outputs, cluster: Cluster, watcher: Watcher) -> Summary:
        # Made now, so that a format that cannot hold the rows is refused before any work.
        writer = Writer(outputs.rows, self.source.table, self.source.table.additions(ADDED))
        rejects = outputs.rejects and Writer(outputs.rejects, Table.empty(), REJECTED)
        with self.merged(outputs.rows, cluster, watcher) as merge:
            writer.write(merge.all_rows())
            if rejects:
                rejects.write(merge.rejected_rows())
            if outputs.report:
                write_augment_report(outputs.report, merge)
            return merge.summary

    @contextmanager
    def merged(self, output: Path, cluster: Cluster, watcher: Watcher) -> Iterator[Merge]:
        """Finishes every chunk. They stay beside `output` until the caller has used them."""
        if self.choice.exemplars and "mcpg" not in self.settings.methods:
            raise InputError("Only mcpg uses --exemplars; add it to --methods.")
        plan = make_plan(self.source, self.settings)
        chunks, parts = partial(cut_chunks, plan, self.source), Parts(output, plan, self.choice)
        if parts.open():
            watcher.say("An unfinished run had other input or settings, so this one starts afresh.")

        def pending() -> Iterator[Chunk]:
            return (chunk for chunk in chunks() if not parts.has(chunk.number))

        count, left = sum(1 for _ in chunks()), sum(1 for _ in pending())
        resumed = resumed_rows(chunks(), parts)
        if left:
            with cluster.session():
                for number, harvest in generate(pending, plan, self.choice, cluster):
                    parts.save(number, harvest)
                    left -= 1
                    watcher.advance(1 - left / count)
        if make_plan(self.source, self.settings).digest != plan.digest:
            raise InputError(f"{self.source.table.name} changed during the job; run it again.")
        yield Merge(self.source, plan, partial(parts.harvests, count), resumed)
        parts.remove()


def resumed_rows(chunks: Iterable[Chunk], parts: Parts) -> int:
    """The input rows whose every task is finished."""
    tasks = ((task.row, parts.has(c.number)) for c in chunks for task in c.tasks)
    return sum(all(done for _, done in row) for _, row in groupby(tasks, key=lambda t: t[0]))


def generate(
    pending: Callable[[], Iterable[Chunk]], plan: Plan, choice: ModelChoice, cluster: Cluster
) -> Iterator[tuple[int, Harvest]]:
    """Each pending chunk's harvest, as they finish. A dead worker's chunk is done again."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # Nothing replaces `max_restarts` yet, and Ray is pinned below the release that removes it.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    fruitless = 0
    while blocks := [ray.put(packed(chunk)) for chunk in pending()]:
        workers, gpu = cluster.staff(choice.device, WORKER_GIGABYTES)
        results = ray.data.from_arrow_refs(blocks).map_batches(
            Worker,
            fn_constructor_args=(plan, choice),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                size=min(workers, len(blocks)), max_tasks_in_flight_per_actor=1
            ),
            num_cpus=1,
            num_gpus=int(gpu),
            max_restarts=0,  # Ray would otherwise retry a crash for ever
        )
        try:
            for block in results.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            ):
                for result in unpacked(block):
                    if isinstance(result, InputError):
                        raise result
                    fruitless = 0
                    yield result
        except RayError as error:
            if (fruitless := fruitless + 1) == ATTEMPTS:
                raise JobError(
                    f"Workers failed {ATTEMPTS} times running. Finished chunks are kept; try "
                    f"again, with fewer --workers if memory is short. Ray says: {error}"
                ) from error


class Worker:
    def __init__(self, plan: Plan, choice: ModelChoice) -> None:
        self.plan, self.choice = plan, choice

    @cached_property
    def pipeline(self) -> "Pipeline":
        # Imported here, to spare the driver the seconds that transformers takes.
        import torch

        from components.loading import Loader

        torch.set_num_threads(1)  # sums, and so samples, can depend on the number of threads
        return Loader(self.choice).pipeline(self.plan)

    def __call__(self, block: pa.Table) -> pa.Table:
        (chunk,) = unpacked(block)
        release_memory()
        try:
            return packed((chunk.number, self.pipeline.run(chunk)))
        except InputError as error:
            return packed(error)


def packed(value: object) -> pa.Table:
    return pa.table({"value": [pickle.dumps(value)]})


def unpacked(block: pa.Table) -> list[Any]:
    return [pickle.loads(value) for value in block["value"].to_pylist()]
