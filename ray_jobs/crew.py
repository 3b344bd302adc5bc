"""Maps the pipeline over chunks with Ray Data, and copes with workers that die."""

import gc
import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import ray
from ray.exceptions import RayError

from components.batching import groups
from components.errors import InputError, JobError
from components.records import Chunk, Harvest
from ray_jobs.cluster import Cluster, Staff

RETRIES = 2
MOST_FATAL = 10  # texts in one chunk
WORKER_GIGABYTES = 2
# Only one wave is in memory. Workers load their models anew for each, so it is long.
WAVE, WAVE_A_WORKER = 250, 50

# Called once in each worker, to give the function that does its chunks.
Setup = Callable[[], Callable[[Chunk], Harvest]]


@dataclass
class Crew:
    setup: Setup
    cluster: Cluster
    device: str | None
    say: Callable[[str], None]
    failure: str = "a worker died"

    @cached_property
    def staff(self) -> Staff:
        return self.cluster.staff(self.device, WORKER_GIGABYTES)

    def harvests(self, chunks: Iterable[Chunk]) -> Iterator[tuple[int, Harvest]]:
        """Each chunk's number and harvest, as they finish."""
        for wave in groups(chunks, max(WAVE, WAVE_A_WORKER * self.staff.workers)):
            left, examined = {chunk.number: chunk for chunk in wave}, set[int]()
            while left:
                for number, harvest in self.attempt([*left.values()], self.staff.workers):
                    del left[number]
                    yield number, harvest
                if failed := next(iter(left.values()), None):
                    if failed.number in examined:
                        raise self.error()
                    examined.add(failed.number)
                    left[failed.number] = failed._replace(fatal=self.fatal_texts(failed))

    def fatal_texts(self, chunk: Chunk) -> frozenset[str]:
        """Tries each text alone, once it is clear that workers can run at all."""
        self.say(f"Chunk {chunk.number} failed ({self.failure}); trying its rows apart.")
        if not list(self.attempt([Chunk(0, [], [])], 0)):
            raise self.error()
        trials = [Chunk(i, [task], []) for i, task in enumerate(chunk.tasks)]
        trials += [Chunk(i, [], [text]) for i, text in enumerate(chunk.pool, len(trials))]
        survived = {number for number, _ in self.attempt(trials, MOST_FATAL)}
        fatal = [trial for trial in trials if trial.number not in survived]
        if len(fatal) > MOST_FATAL:
            raise self.error()
        for task in (task for trial in fatal for task in trial.tasks):
            self.say(f"Row {task.row} kills its worker, and is given up.")
        return frozenset((trial.pool or [trial.tasks[0].text])[0] for trial in fatal)

    def attempt(self, chunks: Sequence[Chunk], failures: int) -> Iterator[tuple[int, Harvest]]:
        """Leaves out chunks that fail, and stops once more than `failures` have."""
        for result in self.results(chunks, failures):
            if isinstance(result, InputError):
                raise result
            if not isinstance(result, str):
                yield result
                continue
            self.failure, failures = result, failures - 1
            if failures < 0:
                break
        gc.collect()  # the workers of a run that stopped early hold their CPUs until then

    def results(self, chunks: Sequence[Chunk], failures: int) -> Iterator[Any]:
        """Ray replaces a dead worker and retries its chunk. A fault comes as its description."""
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        context.max_errored_blocks = failures
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        # Nothing replaces `max_task_retries` yet; Ray is pinned below the release that removes it.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        results = ray.data.from_arrow_refs([ray.put(packed(c)) for c in chunks]).map_batches(
            Worker,
            fn_constructor_args=(self.setup,),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                size=min(self.staff.workers, len(chunks)), max_tasks_in_flight_per_actor=1
            ),
            num_cpus=1,
            num_gpus=int(self.staff.gpu),
            max_task_retries=RETRIES,  # Ray would otherwise retry a crash for ever
        )
        try:
            for block in results.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            ):
                yield from unpacked(block)
        except RayError as error:
            yield str(error).splitlines()[0]

    def error(self) -> JobError:
        return JobError(
            "Workers keep failing, and no row is the cause. Finished chunks are kept; try again, "
            f"with fewer --workers if memory is short. The last fault: {self.failure}"
        )


class Worker:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @cached_property
    def run(self) -> Callable[[Chunk], Harvest]:
        return self.setup()

    def __call__(self, block: pa.Table) -> pa.Table:
        (chunk,) = unpacked(block)
        try:
            return packed((chunk.number, self.run(chunk)))
        except InputError as error:
            return packed(error)
        except Exception as error:
            return packed(repr(error))


def packed(value: object) -> pa.Table:
    return pa.table({"value": [pickle.dumps(value)]})


def unpacked(block: pa.Table) -> list[Any]:
    return [pickle.loads(value) for value in block["value"].to_pylist()]
