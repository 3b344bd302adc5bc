"""The service on real Ray Serve, with the shipped models."""

import asyncio
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import yaml
from conftest import kill_actor
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright
from ray.serve.schema import ServeDeploySchema

from components.errors import InputError
from components.settings import ModelChoice
from ray_jobs.cluster import Cluster
from serving.app import CONFIG, serving
from serving.batches import ModelError, together
from serving.guards import KEY_VARIABLE, api_key
from serving.routes import make_api
from serving.service import MAX_REQUESTS, Service

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
ROWS = [{"text": "Where is my parcel?", "label": 1, "id": "007"}, {"text": None, "label": 2}]


@pytest.fixture(scope="module")
def client(ray_session, exemplars):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving(ModelChoice.of(exemplars=exemplars), "127.0.0.1", port, Cluster()):
        yield httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=180)


def test_callers_in_one_batch_get_their_own_paraphrases(client):
    def ask(number):
        body = {"texts": [f"How do I cancel order {number}?", ""], "n": 2}
        return client.post("/v1/paraphrase", json=body).json()["results"]

    assert client.get("/healthz").status_code == 200
    for number, (first, empty) in enumerate(ThreadPoolExecutor(4).map(ask, range(51, 55)), 51):
        assert {re.sub(r"\D", "", each["text"]) for each in first["paraphrases"]} == {str(number)}
        assert empty == {"text": "", "paraphrases": [], "skipped": "empty"}


def test_exemplars_steer_mcpg(client, augmenter):
    text, asked = "How do I get to the airport?", {"methods": ["mcpg"], "diversity": 0.4}
    body = {"texts": [text], "explain": True, **asked}
    (found,) = client.post("/v1/paraphrase", json=body).json()["results"]
    # So much dropout leaves no embedding near the text, so only exemplars can give candidates.
    alone = augmenter.augment([{"text": text}], 4, **asked)
    assert len(found["paraphrases"] + found["rejected"]) > len(alone.rejected) + len(alone.rows)


def test_augment_gives_the_rows_back_with_new_ones_and_counts_them(client):
    found = client.post("/v1/augment", json={"rows": ROWS, "per_row": 2}).json()
    nothing = {"source_row": None, "method": None, "score": None}
    assert found["rows"][:2] == [row | nothing for row in ROWS]
    assert [row["label"] for row in found["rows"][2:]] == [1] * found["summary"]["new_rows"] != []
    metrics = client.get("/metrics").text
    assert 'rayphrase_rows_total{method="invent"}' in metrics
    assert "rayphrase_rejections_total{reason=" in metrics
    assert 'rayphrase_request_seconds_count{route="/v1/augment",status="200"} 1' in metrics


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("paraphrase", {"texts": ["a"], "n": 33}, 422),
        ("paraphrase", {"texts": ["a"] * 501}, 422),
        ("paraphrase", {"texts": ["a"] * 500, "n": 32}, 422),
        ("paraphrase", {"texts": ["a"], "methods": ["invent"]}, 422),
        ("paraphrase", {"texts": ["a" * 2**20]}, 413),
        ("augment", {"rows": [{"text": "a", "kind": "b"}]}, 422),
        ("augment-file?extension=csv", {}, 422),
        ("match", {"pairs": [{"a": "a"}]}, 422),
    ],
)
def test_limits_and_bad_requests(client, route, body, status):
    assert client.post(f"/v1/{route}", json=body).status_code == status


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_the_page_paraphrases_and_augments_a_file(client, tmp_path):
    (tmp_path / "a.csv").write_text("text;label\nwhere is my parcel;<i>order</i>\n")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        page, asked = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(str(client.base_url))
        page.fill("#text", "How do I send 🎉 and <b> to Oslo?")
        page.click("#go")
        expect(page.locator("#source mark")).to_have_text(["🎉", "<b>", "Oslo"])
        expect(page.locator("#rejected tr").nth(1)).to_contain_text(re.compile("_|repeat|garbled"))

        page.set_input_files("#file", tmp_path / "a.csv")
        expect(page.locator("#kept")).to_contain_text("<i>order</i>")
        with page.expect_download() as download:
            page.click("#download")
        assert download.value.path().read_text().startswith("text;label;source_row;method;score")
    assert all(url.removeprefix("blob:").startswith(str(client.base_url)) for url in asked)


def test_a_killed_replica_comes_back_and_no_request_fails(client):
    kill_actor("Classifier")
    pairs = [{"a": "I lost my keys", "b": b} for b in ("My keys have gone missing", "It is cold")]
    same, different = client.post("/v1/match", json={"pairs": pairs}).json()["scores"]
    assert same > 0.5 > different


def test_a_call_that_fails_spares_the_others_of_its_batch():
    first, failed, last = together(
        lambda items: [1 / int(i) for i in items], [[1, 2], ["secret"], [4]]
    )
    assert (first, last) == ([1, 0.5], [0.25])
    assert isinstance(failed, ModelError)
    assert "secret" not in str(failed)


def direct(service, key=None, ready=True):
    api = make_api(service, key, lambda: asyncio.sleep(0, ready))
    return TestClient(api, base_url="http://localhost")


def test_a_full_queue_says_when_to_try_again():
    client = direct(service := Service(None))
    with ExitStack() as queue:
        for _ in range(MAX_REQUESTS):
            queue.enter_context(service.admitted(1))
        refused = client.post("/v1/match", json={"pairs": []})
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        assert client.get("/healthz").status_code == 200
    assert client.post("/v1/match", json={"pairs": []}).json() == {"scores": []}
    assert direct(service, ready=False).get("/healthz").status_code == 503


@pytest.mark.parametrize(
    ("key", "headers", "status"),
    [
        ("secret", {}, 401),
        ("secret", {"Authorization": "Bearer other"}, 401),
        ("secret", {"Authorization": "Bearer secret", "Host": "a.example"}, 200),
        (None, {"Host": "a.example"}, 403),
        (None, {"Origin": "http://a.example"}, 403),
        (None, {"Origin": "http://localhost"}, 200),
    ],
)
def test_who_may_call(key, headers, status):
    response = direct(Service(None), key).post("/v1/match", json={"pairs": []}, headers=headers)
    assert response.status_code == status


def test_the_config_is_valid_and_any_other_host_needs_a_key(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    config = ServeDeploySchema(**yaml.safe_load(CONFIG.read_bytes()))
    assert api_key(config.http_options.host) is None
    for host in ("0.0.0.0", "::", "", "a.example"):
        with pytest.raises(InputError, match=KEY_VARIABLE):
            api_key(host)
