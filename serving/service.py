"""What each route does: the command's pipeline, behind a bounded queue, and counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from prometheus_client import CollectorRegistry, Counter, Histogram

from components import local
from components.errors import InputError
from components.files.file import check_cell
from components.files.json_files import columns_of
from components.files.table import Columns, Table
from components.files.writing import Writer
from components.merge import Merge, layout_of
from components.plan import SHORT_TEXT, load, make_plan, tasks
from components.protocols import Models
from components.settings import Settings
from components.source import Source
from components.text.limits import check_pairs, identifier
from components.text.words import english
from serving import schemas
from serving.schemas import MAX_LOAD, MAX_TEXTS

MAX_REQUESTS = 32
PAIRS_A_ROW = 4  # scoring this many costs about as much as one new row
SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500)


class Busy(Exception):
    pass


class Service:
    def __init__(self, models: Models) -> None:
        self.models, self.lock, self.loads = models, Lock(), list[int]()
        # Loaded now: the first requests' threads would each load their own, which can crash.
        identifier()
        english()
        self.metrics = registry = CollectorRegistry()
        self.seconds = Histogram(
            "rayphrase_request_seconds",
            "Latency",
            ["route", "status"],
            registry=registry,
            buckets=SECONDS,
        )
        self.rows = Counter("rayphrase_rows", "New rows", ["method"], registry=registry)
        self.rejections = Counter(
            "rayphrase_rejections", "Candidates", ["reason"], registry=registry
        )

    @contextmanager
    def admitted(self, work: int) -> Iterator[None]:
        if work > MAX_LOAD:
            raise InputError(
                f"That asks for {work:,} rows, counting a text once for each {SHORT_TEXT} "
                f"characters; ask for {MAX_LOAD:,} at most, or use `rayphrase augment`."
            )
        with self.lock:
            # The last request may overstep, so that small ones cannot shut out a large one.
            if len(self.loads) >= MAX_REQUESTS or sum(self.loads) > MAX_LOAD:
                raise Busy
            self.loads.append(work)
        try:
            yield
        finally:
            with self.lock:
                self.loads.remove(work)

    def run(self, source: Source, settings: Settings) -> Merge:
        if next(islice(source.table.rows(), MAX_TEXTS, None), None):
            raise InputError(f"That is over {MAX_TEXTS} rows; use `rayphrase augment`.")
        plan = make_plan(source, settings)
        with self.admitted(sum(map(load, tasks(plan, source)))):
            merge = local.augment(self.models, source, plan)
        for _, outcome in merge.settled():
            for new in outcome.kept:
                self.rows.labels(new.method).inc()
            for candidate in outcome.rejected:
                self.rejections.labels(candidate.reason).inc()
        return merge

    def paraphrase(self, asked: schemas.ParaphraseRequest) -> dict[str, object]:
        settings = Settings.of(asked.n, asked.methods, (), asked.seed, diversity=asked.diversity)
        merge = self.run(Source.of_texts(asked.texts), settings)
        return {"results": local.results(merge, asked.explain)}

    def augment(self, asked: schemas.AugmentRequest) -> dict[str, object]:
        rows = [row.model_dump(exclude_unset=True) for row in asked.rows]
        check_cell(rows, "The request")
        table = Table("The request", columns_of(rows), lambda: iter(rows))
        if asked.labels and table.columns[1:] and "label" not in table.columns:
            raise InputError('The rows have no "label"; add it, or send "labels": false.')
        settings = Settings.of(
            asked.per_row, asked.methods, (), asked.seed, asked.balance, asked.diversity
        )
        merge = self.run(Source(table, Columns.of(table, labels=asked.labels)), settings)
        return {"rows": list(merge.all_rows()), "summary": vars(merge.summary)}

    def augment_file(self, content: bytes, extension: str, per_row: int) -> dict[str, object]:
        with TemporaryDirectory() as folder:
            given, made = (Path(folder, f"{name}.{extension}") for name in ("upload", "result"))
            given.write_bytes(content)
            try:
                merge = self.run(source := Source.read(given), Settings(per_row))
                Writer(made, layout_of(source, merge.plan)).write(merge.all_rows())
            except InputError as error:
                raise InputError(str(error).replace(str(given), "The file")) from error
            rows = [
                vars(new)
                | {"source": cells[source.columns.text], "label": cells.get(source.columns.label)}
                for cells, outcome in merge.settled()
                for new in outcome.kept
            ]
            return {
                "rows": rows,
                "summary": vars(merge.summary),
                "rejected": list(merge.rejected_rows()),
                "file": made.read_bytes().decode(),
            }

    def match(self, asked: schemas.MatchRequest) -> dict[str, object]:
        check_pairs(pairs := [(pair.a, pair.b) for pair in asked.pairs])
        with self.admitted(sum(1 + len(a + b) // SHORT_TEXT for a, b in pairs) // PAIRS_A_ROW):
            return {"scores": list(local.match(self.models, pairs))}
