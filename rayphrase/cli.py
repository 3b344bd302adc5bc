"""The `rayphrase` command. Each command imports what it needs, so that `--help` is quick."""

import gc
import json
import signal
import sys
from io import TextIOWrapper
from itertools import pairwise
from typing import Annotated

from typer import Argument, Option, Typer

from components.errors import InputError, JobError
from components.methods import DEFAULT_DIVERSITY
from rayphrase import options, train_cli
from rayphrase.options import grouped

app = Typer(
    help="New rows for a labelled text file that keep its labels, meaning, names and numbers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(train_cli.app, name="train")
Pairs = Annotated[str, Argument(help="A file with the columns a and b.")]


@app.command()
@grouped
def augment(
    path: Annotated[str, Argument(metavar="INPUT", help="A file, or a folder of shards.")],
    output: options.Output,
    amount: options.Amount,
    *,
    rejects: Annotated[str | None, options.file("Write rejected candidates here.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    reading: options.Reading,
    no_labels: Annotated[bool, Option("--no-labels", help="Run with no label check.")] = False,
    models: options.Models,
    ray: options.Ray,
) -> None:
    """Write INPUT's rows, then new ones. Running an interrupted command again resumes it."""
    from components.files.places import checked_outputs
    from components.source import Source

    source = Source.read(path, amount.pool, not no_labels, **vars(reading))
    places = checked_outputs([output, rejects, report], [path, amount.pool, models.exemplars])
    settings, choice = amount.settings(), models.choice()

    from ray_jobs.augment import AugmentJob, Outputs
    from rayphrase.terminal import progress_bar

    with progress_bar("Augmenting") as bar:
        summary = AugmentJob(source, settings, choice).run(Outputs(*places), ray.cluster(), bar)
    print(json.dumps(vars(summary)) if as_json else f"{summary}\nWrote {places[0]}.")


@app.command()
@grouped
def evaluate(
    train: Annotated[str, Argument(help="A labelled file, not yet augmented.")],
    *,
    test: Annotated[str | None, options.file("Test on these rows, instead of on folds.")] = None,
    amount: options.Amount,
    report: options.Report = None,
    as_json: options.Json = False,
    reading: options.Reading,
    models: options.Models,
    ray: options.Ray,
) -> None:
    """Tell whether new rows make a classifier better than repeating the old ones does."""
    from components.files.places import checked_outputs
    from components.source import Source

    source = Source.read(train, amount.pool, **vars(reading))
    held_out = Source.read(test, **vars(reading)) if test else None
    (page,) = checked_outputs([report], [train, test, amount.pool, models.exemplars])
    settings, choice = amount.settings(), models.choice()

    from components.report import write_evaluate_report
    from ray_jobs.evaluate import EvaluateJob
    from rayphrase.terminal import progress_bar

    with progress_bar("Augmenting") as bar:
        evaluation = EvaluateJob(source, held_out, settings, choice).run(ray.cluster(), bar)
    if page:
        write_evaluate_report(page, source.table.name, evaluation)
    print(json.dumps(evaluation.as_json()) if as_json else evaluation)


@app.command()
@grouped
def paraphrase(
    texts: Annotated[list[str], Argument(metavar="TEXT...")],
    *,
    n: Annotated[int, Option("-n", help="Paraphrases of each text, at most.")] = 4,
    methods: options.Methods = "paraphrase",
    keep: options.Keep = None,
    diversity: options.Diversity = DEFAULT_DIVERSITY,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    models: options.Models,
) -> None:
    """Print paraphrases of each TEXT, with their scores."""
    from components.settings import Settings

    settings, choice = Settings.of(n, methods, keep, seed, diversity=diversity), models.choice()
    choice.check_methods(settings)

    from components import local
    from components.loading import Loader

    results = local.results(local.paraphrase(Loader(choice), texts, settings))
    if as_json:
        print(json.dumps({"results": results}))
        return
    for result in results:
        some = result["paraphrases"]
        print(
            result["text"], *(f"  {each['score']:.2f}  {each['text']}" for each in some), sep="\n"
        )
        if len(some) < n:
            print(f"  ({result.get('skipped') or f'{len(some)} of {n} passed the checks'})")


@app.command()
def match(
    pairs: Pairs,
    output: options.Output,
    encoding: options.Encoding = None,
    msfnet: options.Msfnet = None,
    device: options.Device = None,
) -> None:
    """Add a score to each pair: the chance that its two texts mean the same."""
    from components.files.pairs import ScoredPairs
    from components.files.places import checked_outputs
    from components.files.reading import read_table

    (place,) = checked_outputs([output], [pairs])
    scored = ScoredPairs(read_table(pairs, encoding=encoding), place)
    choice = options.Models(msfnet=msfnet, device=device).choice()

    from components import local
    from components.loading import Loader

    scored.write(local.match(Loader(choice), scored.pairs()))
    print(f"Wrote {place}.")


@app.command()
def index(
    pairs: Pairs,
    output: options.Folder,
    generator: options.Generator = None,
    device: options.Device = None,
) -> None:
    """Encode exemplar pairs once, into a folder for --exemplars."""
    from components.models.folder import model_folder

    choice = options.Models(generator, exemplars=pairs, device=device).choice()
    folder = model_folder(output, "index", [pairs])

    from components.loading import Loader

    Loader(choice).exemplars.save(folder, choice.generator.config["encoder"])
    print(f"Wrote {folder}.")


@app.command()
@grouped
def serve(
    *,
    host: Annotated[str, Option(help="Beyond loopback, set RAYPHRASE_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    models: options.Models,
    address: options.Address = None,
) -> None:
    """Answer HTTP requests, and serve a page to try it on, until interrupted."""
    choice = models.choice()

    from serving.app import serving

    with serving(choice, host, port, options.Ray(address=address).cluster()):
        print(f"Serving on http://{host}:{port}", flush=True)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        while True:
            signal.pause()


def with_balance_value(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --balance is given 0."""
    return [
        "--balance=0" if this == "--balance" and not after.lstrip("-").isdigit() else this
        for this, after in pairwise([*arguments, ""])
    ]


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    try:
        app(with_balance_value(sys.argv[1:]))
    except (InputError, JobError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # nor need they be scanned on the way out
