"""Data-parallel training on Ray Train, for either model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import ray
import torch
from ray import train
from ray.train.torch import TorchTrainer, get_device, prepare_model
from ray.util.queue import Queue
from torch import distributed, nn

from components.errors import JobError
from components.files.places import Place, Remote, remove_folder
from components.models.folder import Trained
from components.models.precision import Hardware
from components.training.course import Course, learnt
from ray_jobs.cluster import Cluster, Watcher

CHECKPOINT_SECONDS, CHECKPOINT_SHARE = 300, 0.25  # whichever comes first
CHECKPOINTS = ".rayphrase-checkpoints"
WORKER_GIGABYTES = 4
WARM_UP = 0.03
STATE = "state.pt"


@dataclass
class Progress:
    steps: int = 0
    examples: int = 0
    seconds: float = 0.0


def fit(
    course: Course,
    output: Place,
    minutes: float | None,
    device: str | None,
    cluster: Cluster,
    watcher: Watcher,
) -> None:
    """Train and write the model to `output`. The same call, after a fault, resumes."""
    output.mkdir(parents=True, exist_ok=True)
    with cluster.session(), relayed(watcher) as news:
        workers, gpu = cluster.staff(device, WORKER_GIGABYTES)
        # Ray resumes any run of the same name, so the name covers the data and the settings.
        digest = sha256(ascii((course.digest(), workers, minutes)).encode())
        storage = output.resolve() / CHECKPOINTS
        trainer = TorchTrainer(
            train_worker,
            train_loop_config={"course": ray.put(course), "minutes": minutes, "news": news},
            scaling_config=train.ScalingConfig(
                num_workers=workers, use_gpu=gpu, resources_per_worker={"CPU": 1, "GPU": int(gpu)}
            ),
            run_config=train.RunConfig(
                name=f"{course.kind}-{digest.hexdigest()[:16]}",
                storage_path=storage.path if isinstance(storage, Remote) else str(storage),
                storage_filesystem=storage.system if isinstance(storage, Remote) else None,
                checkpoint_config=train.CheckpointConfig(num_to_keep=1),
                failure_config=train.FailureConfig(max_failures=2, controller_failure_limit=5),
            ),
        )
        try:
            checkpoint = trainer.fit().checkpoint
        except train.TrainingFailedError as error:
            raise JobError(f"Training failed; run it again to resume. Ray says: {error}") from error
    with checkpoint.as_directory() as folder:
        Trained.read(folder, course.kind).write(output)
    remove_folder(storage)


@contextmanager
def relayed(watcher: Watcher) -> Iterator[Queue]:
    """A queue on which workers put a line to say, or the share that is done."""
    news = Queue(actor_options={"num_cpus": 0})

    def relay() -> None:
        while (item := news.get()) is not None:
            if isinstance(item, str):
                watcher.say(item)
            else:
                watcher.advance(item)

    thread = Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield news
    finally:
        news.put(None)
        thread.join()


def train_worker(config: dict[str, Any]) -> None:
    course: Course = ray.get(config["course"])
    rank, workers = train.get_context().get_world_rank(), train.get_context().get_world_size()
    torch.manual_seed(rank)
    learner = course.begin(Hardware.choose(str(get_device())))
    weights = [weight for weight in learner.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    progress = resume(learner, optimizer)
    if rank == 0 and progress.steps:
        config["news"].put(f"Resuming after {progress.examples:,} examples.")
    parallel = prepare_model(learner)

    steps = -(-len(course.batches) // workers)
    budget = 60 * (config["minutes"] or float("inf"))

    def done() -> float:
        return max(progress.steps / steps, progress.seconds / budget)

    while done() < 1:
        losses: list[float] = []
        next_share, next_time = done() + CHECKPOINT_SHARE, progress.seconds + CHECKPOINT_SECONDS
        parallel.train()
        while done() < min(next_share, 1) and progress.seconds < next_time:
            started = time.monotonic()
            ramp = min((done() + 1 / steps) / WARM_UP, 1 - done())
            optimizer.param_groups[0]["lr"] = course.learning_rate * ramp
            batch = course.batches[(progress.steps * workers + rank) % len(course.batches)]
            loss, examples, _ = parallel(batch)
            loss.backward()
            nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            # Every worker counts the same time, so that all stop at the same step.
            loss_sum, examples, seconds = summed(loss.item(), examples, time.monotonic() - started)
            losses.append(loss_sum / workers)
            progress.steps += 1
            progress.examples += round(examples)
            progress.seconds += seconds / workers
            if rank == 0:
                config["news"].put(done())
        scores = {"loss": round(sum(losses) / len(losses), 4)}
        scores |= validate(learner, course.validation[rank::workers])
        if rank == 0:
            said = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in scores.items())
            config["news"].put(f"{progress.examples:,} examples: {said}")
        with TemporaryDirectory() as folder:
            if rank == 0:
                course.save(learner, Path(folder), asdict(progress) | scores)
                state = (learnt(learner), optimizer.state_dict(), asdict(progress))
                torch.save(state, Path(folder, STATE))
            train.report(scores, train.Checkpoint.from_directory(folder) if rank == 0 else None)


def resume(learner: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    if not (checkpoint := train.get_checkpoint()):
        return Progress()
    with checkpoint.as_directory() as folder:
        weights, moments, progress = torch.load(Path(folder, STATE), map_location="cpu")
    learner.load_state_dict(weights, strict=False)
    optimizer.load_state_dict(moments)
    return Progress(**progress)


@torch.no_grad()
def validate(learner: nn.Module, batches: Any) -> dict[str, float]:
    learner.eval()
    answers = [learner(batch) for batch in batches]
    count, loss, accuracy = summed(
        sum(each.examples for each in answers),
        sum(each.examples * float(each.loss) for each in answers),
        sum(each.examples * float(each.accuracy) for each in answers),
    )
    totals = {"validation_accuracy": accuracy, "validation_loss": loss}
    return {name: round(total / count, 4) for name, total in totals.items() if count}


def summed(*values: float) -> list[float]:
    """Each value, added up over the workers."""
    totals = torch.tensor(values, dtype=torch.float64, device=get_device())
    distributed.all_reduce(totals)
    return totals.tolist()
