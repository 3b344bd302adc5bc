import os
import signal
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
import ray
import torch
from hypothesis import HealthCheck, settings
from moto.server import ThreadedMotoServer
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

from ray_jobs.cluster import Cluster
from rayphrase import Augmenter

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


# The S3 client would otherwise ask a cloud's metadata address for its region.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", AWS_ACCESS_KEY_ID="a", AWS_SECRET_ACCESS_KEY="b"
)


class Log:
    """A watcher that remembers what it was told."""

    def __init__(self):
        self.shares, self.lines = [], []

    def advance(self, done):
        self.shares.append(done)

    def say(self, message):
        self.lines.append(message)


def kill_actor(name):
    """SIGKILL for one actor of the tests' own Ray."""
    actors = ray._private.state.actors().values()
    victim = next(a for a in actors if name in a["ActorClassName"] and a["State"] == "ALIVE")
    os.kill(victim["Pid"], signal.SIGKILL)


@pytest.fixture(scope="session")
def tickets():
    return Path(__file__).parents[1] / "examples" / "tickets.csv"


@pytest.fixture(scope="session")
def exemplars(tmp_path_factory):
    places = "station", "harbour", "museum", "hotel", "beach"
    lines = [f"How do I get to the {p}?,What is the best way to reach the {p}?\n" for p in places]
    (path := tmp_path_factory.mktemp("exemplars") / "pairs.csv").write_text(
        "a,b\n" + "".join(lines)
    )
    return path


@pytest.fixture
def bucket():
    """Gives the URI of a key, in a new bucket on a local S3 server."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint, name = "{}:{}".format(*server.get_host_and_port()), uuid4().hex
    httpx.put(f"http://{endpoint}/{name}").raise_for_status()
    yield lambda key: f"s3://{name}/{key}?scheme=http&endpoint_override={endpoint}"
    server.stop()


@pytest.fixture(scope="session")
def augmenter():
    return Augmenter()


@pytest.fixture(scope="session")
def ray_session():
    with Cluster().session():
        yield


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    """The folder of a random T5 with flan-t5's tokenizer and layout."""
    folder = tmp_path_factory.mktemp("t5")
    torch.manual_seed(0)
    config = T5Config(
        d_model=32,
        d_ff=64,
        d_kv=8,
        num_heads=4,
        num_layers=3,
        feed_forward_proj="gated-gelu",
        decoder_start_token_id=0,
    )
    T5ForConditionalGeneration(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained("google/flan-t5-base").save_pretrained(folder)
    return str(folder)
