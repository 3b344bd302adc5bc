"""`rayphrase train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from rayphrase import options
from rayphrase.options import grouped

if TYPE_CHECKING:
    from components.files.places import Place
    from components.training.corpus import Corpus
    from components.training.course import Course

app = Typer(help="Train a model with Ray Train.", no_args_is_help=True, rich_markup_mode=None)


@dataclass
class Training:
    minutes: Annotated[
        float | None, Option(min=0.01, help="Stop after this much training time, fully annealed.")
    ] = None
    start: Annotated[
        str | None, options.file("Go on from this folder, not the shipped weights.", metavar="DIR")
    ] = None
    scratch: Annotated[bool, Option("--scratch", help="Start from no trained weights.")] = False
    encoder: Annotated[str | None, Option(help="Another sentence-transformers model.")] = None
    seed: options.Seed = 0
    device: options.Device = None

    def run(self, course: "Course", folder: "Place", ray: options.Ray) -> None:
        from ray_jobs.train import fit
        from rayphrase.terminal import progress_bar

        with progress_bar("Training") as bar:
            fit(course, folder, self.minutes, self.device, ray.cluster(), bar)
        print(f"Wrote {folder}.")


@dataclass
class Network:
    static: Annotated[
        bool, Option("--static", help="Read word2vec vectors, not the encoder's token states.")
    ] = False
    published: Annotated[
        bool, Option("--published", help="Static, with the paper's sizes and class resampling.")
    ] = False
    glove: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Static, from this file's vectors.")
    ] = None
    without: Annotated[
        Literal["topic", "attention"] | None, Option(help="Leave this module out.")
    ] = None


@app.command()
@grouped
def generator(
    data: Annotated[list[str], Argument(help="Files of pairs, labelled rows or sentences.")],
    output: options.Folder,
    *,
    examples: Annotated[
        int | None, Option(min=1, help="Examples to draw; twice the rows, up to 100,000.")
    ] = None,
    base_model: Annotated[str | None, Option(help="Another T5, by name or folder.")] = None,
    full: Annotated[bool, Option("--full", help="Train every weight, not an adapter.")] = False,
    training: Training,
    reading: options.Reading,
    ray: options.Ray,
) -> None:
    """Train the T5 that paraphrases and invents rows."""
    from components.models.folder import model_folder
    from components.training.origin import Origin

    corpora, folder = read(data, reading, training), model_folder(output, "generator", data)
    origin = Origin.of("generator", training.start, training.scratch, base_model, training.encoder)

    from components.training.generator import generator_course

    training.run(generator_course(corpora, origin, examples, training.seed, full), folder, ray)


@app.command()
@grouped
def msfnet(
    data: Annotated[list[str], Argument(help="Files of pairs (a, b, label) or labelled rows.")],
    output: options.Folder,
    *,
    texts: Annotated[int, Option(min=20, help="About how many distinct texts to use.")] = 30_000,
    epochs: Annotated[int, Option(min=1, max=1000, help="Passes over the pairs.")] = 3,
    network: Network,
    training: Training,
    reading: options.Reading,
    ray: options.Ray,
) -> None:
    """Train the pair classifier that filters candidates."""
    from components.models.folder import model_folder
    from components.training.origin import Origin

    corpora, folder = read(data, reading, training), model_folder(output, "msfnet", data)
    scratch = training.scratch or network != Network()
    origin = Origin.of("msfnet", training.start, scratch, encoder=training.encoder)

    from components.models.encoder import Encoder
    from components.models.precision import Hardware
    from components.training.msfnet import Design, msfnet_course
    from rayphrase.terminal import progress_bar

    encoder = Encoder(origin.encoder, Hardware.choose(training.device))
    design = Design(**vars(network))
    with progress_bar("Preparing") as bar:
        course = msfnet_course(
            corpora, encoder, design, texts, training.seed, origin.trained, epochs, bar.advance
        )
    training.run(course, folder, ray)


def read(paths: list[str], reading: options.Reading, training: Training) -> list["Corpus"]:
    from components.files.reading import read_table
    from components.settings import check_device
    from components.training.corpus import Corpus

    check_device(training.device)
    columns = reading.text_column, reading.label_column
    return [Corpus.of(read_table(path, columns, reading.encoding), *columns) for path in paths]
