"""The Ray Data job, with the shipped models and chunks small enough to have several."""

import os
import sys
from pathlib import Path

import pytest
import ray
import torch
import yaml
from conftest import Log, kill_actor
from ray.autoscaler._private.util import prepare_config, validate_config

from components import plan
from components.errors import InputError, JobError
from components.files.places import place
from components.files.table import Layout, Table
from components.files.writing import Writer
from components.merge import Merge, layout_of
from components.parts import Parts
from components.records import Candidate, Harvest, Outcome
from components.settings import ModelChoice, Settings
from components.source import Source
from ray_jobs import cluster, crew
from ray_jobs.augment import AugmentJob, Outputs, pipeline_of
from ray_jobs.cluster import Cluster


def echoing(plan, choice):
    """Stands in for the models, and dies of the text "poison"."""

    def run(chunk):
        tasks = [(task, task.text in chunk.fatal) for task in chunk.tasks]
        if any(task.text == "poison" and not fatal for task, fatal in tasks):
            os._exit(1)
        return Harvest(
            [
                Outcome(task.row, 1, skipped=chunk.fault(task.text))
                if fatal
                else Outcome(task.row, 1, [Candidate(f"new {task.text}", "paraphrase", 1.0)])
                for task, fatal in tasks
            ],
            [],
        )

    return run


def broken(plan, choice):
    raise MemoryError


def stand_in_job(path, setup):
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    return AugmentJob(Source.read(path), Settings(per_row=1), ModelChoice.of(), setup)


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


def test_ray_and_a_dead_worker_do_not_change_the_bytes(job, tmp_path):
    calm, disturbed, log = tmp_path / "calm.jsonl.gz", tmp_path / "disturbed.jsonl.gz", Killer()
    threads, whole = torch.get_num_threads(), job.plan()
    harvests = [*map(pipeline_of(whole, job.choice), plan.cut_chunks(whole, job.source))]
    torch.set_num_threads(threads)
    Writer(calm, layout_of(job.source, whole)).write(
        Merge(job.source, whole, lambda: harvests).all_rows()
    )

    assert job.run(Outputs(disturbed), Cluster(workers=2), log).new_rows >= 10
    assert log.shares == [0.25, 0.5, 0.75, 1]
    assert disturbed.read_bytes() == calm.read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_other_settings_start_afresh_and_too_many_workers_do_not_hang(job, tmp_path):
    output, log = tmp_path / "out.csv", Log()
    parts = Parts(output, plan.make_plan(job.source, Settings(per_row=2, seed=1)), job.choice)
    parts.open()
    parts.save(0, Harvest([], []))
    with pytest.raises(InputError, match="lower --workers"):
        job.run(Outputs(output), Cluster(workers=10_000), log)
    assert "starts afresh" in log.lines[0]
    assert not parts.path(0).exists()


def test_a_row_that_kills_its_worker_is_given_up(ray_session, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_QUOTA", 2)
    monkeypatch.setattr(crew, "RETRIES", 1)
    (tmp_path / "in.txt").write_text("one\ntwo\npoison\nfour\n")
    job, log = stand_in_job(tmp_path / "in.txt", echoing), Log()
    summary = job.run(Outputs(tmp_path / "out.txt"), Cluster(), log)
    assert summary.skipped == {"killed_worker": 1}
    assert "Row 2 kills its worker" in log.lines[-1]
    assert (tmp_path / "out.txt").read_text().split("\n")[4:] == [
        "new one",
        "new two",
        "new four",
        "",
    ]


def test_no_row_is_blamed_when_workers_cannot_run_at_all(job, tmp_path):
    with pytest.raises(JobError, match="no row is the cause.*MemoryError"):
        stand_in_job(job.source.table.name, broken).run(
            Outputs(tmp_path / "o.csv"), Cluster(), Log()
        )


def test_a_busy_cluster_gives_a_message(ray_session, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    other = ray.util.placement_group([{"CPU": ray.cluster_resources()["CPU"]}])
    try:
        assert other.wait(60)
        with pytest.raises(JobError, match="holds every CPU"):
            Cluster().staff("cpu", 1)
    finally:
        ray.util.remove_placement_group(other)


def test_a_job_reads_resumes_and_writes_in_a_bucket(ray_session, bucket, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_QUOTA", 1)
    for name, text in (("a", "one"), ("b", "two")):
        Writer(place(bucket(f"in/{name}.parquet")), Layout(table := Table.of_texts([text]))).write(
            table.rows()
        )
    job, outputs = stand_in_job(bucket("in"), echoing), Outputs(place(bucket("out/new.txt")))
    with pytest.raises(KeyboardInterrupt):
        job.run(outputs, Cluster(workers=1), Interrupter())
    assert not outputs.rows.is_file()
    assert job.run(outputs, Cluster(workers=1), Log()).resumed_rows == 1
    assert outputs.rows.read_bytes() == b"one\ntwo\nnew one\nnew two\n"
    assert [path.name for path in outputs.rows.parent.iterdir()] == ["new.txt"]


def test_the_launchers_config_is_valid_and_opens_only_ssh():
    config = yaml.safe_load((Path(__file__).parents[1] / "cluster.yaml").read_bytes())
    validate_config(prepare_config(config))
    rules = config["provider"]["security_group"]["IpPermissions"]
    assert {(rule["FromPort"], rule["ToPort"]) for rule in rules} == {(22, 22)}
