"""The main job: a file's chunks, done on Ray, saved as they finish, then merged."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from typing import TYPE_CHECKING

from components.errors import InputError
from components.files.places import Place
from components.files.writing import Writer
from components.merge import REJECTS, Merge, layout_of
from components.parts import Parts
from components.plan import Plan, cut_chunks, make_plan
from components.records import Chunk, Harvest
from components.report import write_augment_report
from components.settings import ModelChoice, Settings
from components.source import Source
from components.summary import Summary
from ray_jobs.cluster import Cluster, Watcher
from ray_jobs.crew import Crew

if TYPE_CHECKING:
    from components.protocols import Models


@dataclass(frozen=True)
class Outputs:
    rows: Place
    rejects: Place | None = None
    report: Place | None = None


@lru_cache(maxsize=1)
def models_of(choice: ModelChoice) -> "Models":
    from components.loading import Loader  # late: a driver is spared PyTorch's seconds

    return Loader(choice)


def pipeline_of(plan: Plan, choice: ModelChoice) -> Callable[[Chunk], Harvest]:
    import torch

    from components.pipeline import Pipeline

    torch.set_num_threads(1)  # sums, and so samples, can depend on the number of threads
    return Pipeline(models_of(choice), plan).run


@dataclass(frozen=True)
class AugmentJob:
    source: Source
    settings: Settings
    choice: ModelChoice
    setup: Callable[[Plan, ModelChoice], Callable[[Chunk], Harvest]] = pipeline_of

    def run(self, outputs: Outputs, cluster: Cluster, watcher: Watcher) -> Summary:
        plan = self.plan()
        writer = Writer(outputs.rows, layout_of(self.source, plan))
        rejects = outputs.rejects and Writer(outputs.rejects, REJECTS)
        with self.merged(plan, outputs.rows, cluster, watcher) as merge:
            writer.write(merge.all_rows())
            if rejects:
                rejects.write(merge.rejected_rows())
            if outputs.report:
                write_augment_report(outputs.report, merge)
            return merge.summary

    def plan(self) -> Plan:
        self.choice.check_encoders()
        self.choice.check_methods(self.settings)
        return make_plan(self.source, self.settings)

    @contextmanager
    def merged(
        self, plan: Plan, output: Place, cluster: Cluster, watcher: Watcher
    ) -> Iterator[Merge]:
        """Finishes every chunk. They stay beside `output` until the caller has used them."""
        chunks, parts = partial(cut_chunks, plan, self.source), Parts(output, plan, self.choice)
        if parts.open():
            watcher.say("An unfinished run had other input or settings, so this one starts afresh.")
        count, resumed = sum(1 for _ in chunks()), resumed_rows(chunks(), parts.finished)
        pending = (chunk for chunk in chunks() if chunk.number not in parts.finished)
        setup = partial(self.setup, plan, self.choice)

        def save(harvests: Iterable[tuple[int, Harvest]]) -> None:
            for number, harvest in harvests:
                parts.save(number, harvest)
                watcher.advance(len(parts.finished) / count)

        if count == 1 and not cluster.address:  # Ray would have nothing to share out
            save((chunk.number, setup()(chunk)) for chunk in pending)
        elif len(parts.finished) < count:
            if not cluster.address:
                self.choice.download()
            with cluster.session():
                save(Crew(setup, cluster, self.choice.device, watcher.say).harvests(pending))
        if make_plan(self.source, self.settings).digest != plan.digest:
            raise InputError(f"{self.source.table.name} changed during the job; run it again.")
        yield Merge(self.source, plan, parts.harvests, resumed)
        parts.remove()


def resumed_rows(chunks: Iterable[Chunk], finished: set[int]) -> int:
    """The input rows whose every task is finished."""
    tasks = ((task.row, c.number in finished) for c in chunks if finished for task in c.tasks)
    return sum(all(done for _, done in row) for _, row in groupby(tasks, key=lambda t: t[0]))
