"""The service's throughput and latency beside the Python API, and how it bears overload.

    python benchmarks/service.py TEXTS.jsonl [--seconds 60] [--overload-minutes 10]

It starts `rayphrase serve` itself. Each request asks for four paraphrases a text.
"""

import sys
import time
from argparse import ArgumentParser
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import httpx
import numpy as np
import pandas as pd
import psutil
from faults import running, until

URL, BULK, CROWD = "http://127.0.0.1:8123", 64, 80


def ask(client, texts):
    started = time.perf_counter()
    response = client.post(f"{URL}/v1/paraphrase", json={"texts": texts, "n": 4})
    return response, time.perf_counter() - started


def crowd(texts, clients, seconds):
    """Each client sends one text after another. Gives every status with its latency."""
    deadline, http = time.monotonic() + seconds, httpx.Client(timeout=900)

    def client(_):
        while time.monotonic() < deadline:
            response, latency = ask(http, [next(texts)])
            yield response.status_code, latency
            time.sleep(float(response.headers.get("Retry-After", 0)))

    with ThreadPoolExecutor(clients) as pool:
        return [each for some in pool.map(list, map(client, range(clients))) for each in some]


def throughput(texts, seconds):
    for clients in (1, 16):
        started = time.perf_counter()
        statuses, latencies = zip(*crowd(cycle(texts), clients, seconds), strict=True)
        rate, (p50, p99) = (
            len(statuses) / (time.perf_counter() - started),
            np.percentile(latencies, [50, 99]),
        )
        print(f"{clients}: {rate:.2f} texts/s, p50 {p50:.1f} s, p99 {p99:.1f} s", Counter(statuses))
    response, seconds = ask(httpx.Client(timeout=900), texts[:BULK])
    response.raise_for_status()
    print(f"One request of {BULK}: {BULK / seconds:.2f} texts/s", flush=True)


def python_api(texts):
    from rayphrase import Augmenter

    (augmenter := Augmenter()).paraphrase(texts[-1:])
    started = time.perf_counter()
    augmenter.paraphrase(texts[:BULK])
    print(f"Python, {BULK} texts: {BULK / (time.perf_counter() - started):.2f} texts/s")


def overload(texts, server, minutes):
    """Kills the generator's replica halfway."""
    with ThreadPoolExecutor() as pool:
        answers, megabytes = pool.submit(crowd, cycle(texts), CROWD, 60 * minutes), []
        for minute in range(minutes):
            time.sleep(60)
            processes = psutil.Process(server.pid).children(recursive=True)
            megabytes.append(sum(each.memory_full_info().pss for each in processes) // 10**6)
            if minute == minutes // 2:
                next(each for each in processes if "Generator" in " ".join(each.cmdline())).kill()
        print(f"{CROWD} clients: {Counter(status for status, _ in answers.result())}")
    print(
        f"MB by minute: {megabytes}; health {httpx.get(f'{URL}/healthz', timeout=30).status_code}"
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("texts")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--overload-minutes", type=int, default=0)
    given = parser.parse_args()
    texts = [*pd.read_json(given.texts, lines=True).text.sample(frac=1, random_state=0)]
    started = time.perf_counter()
    with running(sys.executable, "-m", "rayphrase", "serve", "--port", "8123") as server:
        until(lambda: httpx.get(f"{URL}/healthz", timeout=30).status_code == 200)
        print(f"Ready after {time.perf_counter() - started:.0f} s", flush=True)
        ask(httpx.Client(timeout=900), texts[-1:])
        if given.seconds:
            throughput(texts, given.seconds)
        if given.overload_minutes:
            overload(texts, server, given.overload_minutes)
    if given.seconds:
        python_api(texts)
