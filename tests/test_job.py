"""The Ray Data job, with the shipped models and chunks small enough to have several."""

import pytest
from conftest import Log, kill_actor

from components import plan
from components.errors import InputError
from components.parts import Parts
from components.records import Harvest
from components.settings import ModelChoice, Settings
from components.source import Source
from ray_jobs.augment import AugmentJob, Outputs
from ray_jobs.cluster import Cluster


class Interrupter(Log):
    def advance(self, done):
        raise KeyboardInterrupt


class Killer(Log):
    def advance(self, done):
        super().advance(done)
        if len(self.shares) == 1:
            kill_actor("MapWorker")


@pytest.fixture
def job(ray_session, tickets, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_QUOTA", 4)
    source = tmp_path / "in.csv"
    lines = tickets.read_text().splitlines(keepends=True)
    source.write_text("".join(lines[:4] + lines[-5:]))
    return AugmentJob(Source.read(source), Settings(per_row=2), ModelChoice.of())


def test_restarts_and_workers_do_not_change_the_bytes(job, tmp_path):
    calm, disturbed = (Outputs(tmp_path / f"{name}.jsonl.gz") for name in ("calm", "disturbed"))
    summary = job.run(calm, Cluster(workers=1), Log())
    assert summary.new_rows >= 10
    assert summary.resumed_rows == 0

    with pytest.raises(KeyboardInterrupt):
        job.run(disturbed, Cluster(workers=2), Interrupter())
    assert not disturbed.rows.exists()
    log = Killer()
    assert job.run(disturbed, Cluster(workers=2), log).resumed_rows == 2
    assert log.shares == [0.5, 0.75, 1]
    assert disturbed.rows.read_bytes() == calm.rows.read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_other_settings_start_afresh_and_too_many_workers_do_not_hang(job, tmp_path):
    output, log = tmp_path / "out.csv", Log()
    parts = Parts(output, plan.make_plan(job.source, Settings(per_row=2, seed=1)), job.choice)
    parts.open()
    parts.save(0, Harvest([], []))
    with pytest.raises(InputError, match="lower --workers"):
        job.run(Outputs(output), Cluster(workers=10_000), log)
    assert "starts afresh" in log.lines[0]
    assert not parts.has(0)
