"""Runs that are disturbed must give the bytes of one that is not, and redo no finished chunk.

    python benchmarks/faults.py

One is killed and started again. One is submitted to three local nodes, and loses one of them.
That cluster then deploys the service from its config file.
"""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

ROOT, BIN = Path(__file__).parents[1], Path(sys.executable).parent
SMALL_CHUNKS = "from components import plan; plan.CHUNK_QUOTA = 4; import rayphrase.__main__"
DASHBOARD = "http://127.0.0.1:8265"


def augment(output):
    rows = ROOT / "examples/tickets.csv"
    return [sys.executable, "-c", SMALL_CHUNKS, "augment", rows, "-o", output, "--per-row", "1"]


@contextmanager
def running(*command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    if process.poll() is None:
        for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(signal.SIGKILL)
        process.wait()


def until(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, FileNotFoundError):
            if found := condition():
                return found
        time.sleep(0.1)
    raise TimeoutError


def finished(output):
    parts = output.parent.glob(f".{output.name}.parts/*/*.json")
    return {path: path.stat().st_mtime_ns for path in parts}


def watch(process, output, before):
    while process.poll() is None:
        with suppress(FileNotFoundError):
            assert all(before.get(p, time_) == time_ for p, time_ in finished(output).items())
        time.sleep(0.1)
    assert process.returncode == 0


def killed_run(output):
    with running(*augment(output)):
        before = until(lambda: finished(output))
    assert not output.exists()
    with running(*augment(output)) as again:
        watch(again, output, before)


@contextmanager
def three_nodes(home):
    from ray.cluster_utils import Cluster  # late: Ray reads its settings on import

    from ray_jobs.cluster import quiet_api_server

    cluster, small = Cluster(), {"object_store_memory": 200 << 20}
    with quiet_api_server(home):
        cluster.add_node(num_cpus=0, include_dashboard=True, dashboard_port=8265, **small)
    try:
        yield cluster, [cluster.add_node(num_cpus=1, **small) for _ in range(2)]
    finally:
        cluster.shutdown()


def lost_node(output, cluster, node):
    submit = [sys.executable, "-m", "ray_jobs", "job", "submit", "--address", DASHBOARD, "--"]
    with running(*submit, *augment(output)) as job:
        before = until(lambda: finished(output))
        cluster.remove_node(node, allow_graceful=False)
        watch(job, output, before)
    cluster.add_node(num_cpus=2, object_store_memory=200 << 20)  # for the service


def deployed(folder):
    def deploy(host):
        config = (ROOT / "serving/config.yaml").read_text().replace("127.0.0.1", host)
        (folder / "config.yaml").write_text(config)
        subprocess.run([BIN / "serve", "deploy", folder / "config.yaml"], check=True)

    deploy("127.0.0.1")
    until(lambda: httpx.get("http://127.0.0.1:8000/healthz", timeout=30).status_code == 200)
    body = {"texts": ["Where is my parcel?"]}
    print(httpx.post("http://127.0.0.1:8000/v1/paraphrase", json=body, timeout=120).json())
    subprocess.run([BIN / "serve", "shutdown", "--yes"], check=True)
    deploy("0.0.0.0")
    status = [BIN / "serve", "status"]
    until(lambda: b"RAYPHRASE_API_KEY" in subprocess.run(status, capture_output=True).stdout)
    print("On every address and with no key, the service does not start.")


if __name__ == "__main__":
    os.environ.update(
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # loopback alone
        RAY_USAGE_STATS_ENABLED="0",
    )
    with TemporaryDirectory() as name:
        calm, killed, lost = (Path(name, f"{run}.csv") for run in ("calm", "killed", "lost"))
        subprocess.run(augment(calm), check=True)
        killed_run(killed)
        assert killed.read_bytes() == calm.read_bytes()
        print("The killed run gave the same bytes.", flush=True)
        with three_nodes(Path(name)) as (cluster, nodes):
            lost_node(lost, cluster, nodes[1])
            assert lost.read_bytes() == calm.read_bytes()
            print("The job that lost a node gave the same bytes.", flush=True)
            deployed(Path(name))
