"""How the job's time and the driver's memory grow with the file.

    python benchmarks/scale.py ROWS [--format csv]

The models' place is taken by a function that reverses each text, so that all that is measured is
reading, planning, Ray Data, saving chunks, merging and writing.
"""

import resource
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from components.files.table import Layout, Table
from components.files.writing import Writer
from components.records import Candidate, Harvest, Outcome
from components.settings import ModelChoice, Settings
from components.source import Source
from ray_jobs.augment import AugmentJob, Outputs
from ray_jobs.cluster import Cluster
from rayphrase.terminal import progress_bar


def reverse(chunk):
    new = [Outcome(t.row, t.quota, [Candidate(t.text[::-1], "paraphrase", 1)]) for t in chunk.tasks]
    return Harvest(new, [])


def rows(count):
    for i in range(count):
        yield {"id": str(i), "text": f"when will parcel {i} get to my house", "label": f"c{i % 50}"}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("--format", default="csv")
    given = parser.parse_args()
    with TemporaryDirectory() as folder, progress_bar("Augmenting") as bar:
        source, output = (Path(folder, f"{name}.{given.format}") for name in ("in", "out"))
        table = Table("rows", ["id", "text", "label"], lambda: rows(given.rows))
        Writer(source, Layout(table)).write(table.rows())
        started = time.perf_counter()
        job = AugmentJob(Source.read(source), Settings(1), ModelChoice.of(), lambda *_: reverse)
        summary = job.run(Outputs(output), Cluster(), bar)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"{summary.new_rows:,} new rows, {time.perf_counter() - started:.0f} s, {peak:.0f} MB")
