"""`rayphrase train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from rayphrase import options
from rayphrase.terminal import progress_bar

if TYPE_CHECKING:
    from components.training.corpus import Corpus
    from components.training.course import Course

DEFAULT_BASE_MODEL = "google/flan-t5-base"
DEFAULT_ENCODER = "sentence-transformers/all-mpnet-base-v2"

app = Typer(help="Train a model with Ray Train.", no_args_is_help=True)


@app.command()
def generator(
    data: Annotated[list[Path], Argument(help="Files of pairs, labelled rows or sentences.")],
    output: options.Folder,
    examples: Annotated[
        int | None, Option(min=1, help="Examples to draw; twice the rows, up to 100,000.")
    ] = None,
    minutes: options.Minutes = None,
    seed: options.Seed = 0,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    encoding: options.Encoding = None,
    base_model: Annotated[
        str, Option(help="A T5, by name or folder.", rich_help_panel=options.MODELS)
    ] = DEFAULT_BASE_MODEL,
    encoder: options.Encoder = DEFAULT_ENCODER,
    device: options.Device = None,
    workers: options.Workers = None,
    address: options.Address = None,
) -> None:
    """Train the T5 adapter that paraphrases and invents rows."""
    corpora = read(data, output, text_column, label_column, encoding, device)

    from components.settings import located
    from components.training.generator import generator_course

    course = generator_course(corpora, located(base_model), located(encoder), examples, seed)
    run(course, output, minutes, device, workers, address)


@app.command()
def msfnet(
    data: Annotated[list[Path], Argument(help="Files of pairs (a, b, label) or labelled rows.")],
    output: options.Folder,
    texts: Annotated[int, Option(min=20, help="About how many distinct texts to use.")] = 30_000,
    static: Annotated[
        bool, Option("--static", help="Read word2vec vectors, not the encoder's token states.")
    ] = False,
    minutes: options.Minutes = None,
    seed: options.Seed = 0,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    encoding: options.Encoding = None,
    encoder: options.Encoder = DEFAULT_ENCODER,
    device: options.Device = None,
    workers: options.Workers = None,
    address: options.Address = None,
) -> None:
    """Train the pair classifier that filters candidates."""
    corpora = read(data, output, text_column, label_column, encoding, device)

    from components.models.encoder import Encoder
    from components.models.precision import Hardware
    from components.settings import located
    from components.training.msfnet import msfnet_course

    loaded = Encoder(located(encoder), Hardware.choose(device))
    run(
        msfnet_course(corpora, loaded, static, texts, seed),
        output,
        minutes,
        device,
        workers,
        address,
    )


def read(
    paths: Sequence[Path],
    output: Path,
    text: str | None,
    label: str | None,
    encoding: str | None,
    device: str | None,
) -> list["Corpus"]:
    from components.files.reading import read_table
    from components.settings import check_device
    from components.training.corpus import Corpus

    check_device(device)
    corpora = [Corpus.of(read_table(path, [text, label], encoding), text, label) for path in paths]
    output.mkdir(parents=True, exist_ok=True)
    return corpora


def run(
    course: "Course",
    output: Path,
    minutes: float | None,
    device: str | None,
    workers: int | None,
    address: str | None,
) -> None:
    from ray_jobs.cluster import Cluster
    from ray_jobs.train import fit

    with progress_bar("Training") as bar:
        fit(course, output, minutes, device, Cluster(address, workers), bar)
    print(f"Wrote {output}.")
