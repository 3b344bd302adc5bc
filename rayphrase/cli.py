"""The `rayphrase` command. Each command imports what it needs, so that `--help` is quick."""

import json
import sys
from dataclasses import asdict
from io import TextIOWrapper
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from components.errors import InputError, JobError
from rayphrase import options, train_cli
from rayphrase.terminal import progress_bar

app = Typer(
    help="New rows for a labelled text file that keep its labels, meaning, names and numbers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(train_cli.app, name="train")


@app.command()
def augment(
    source: Annotated[Path, Argument(metavar="INPUT", help="A CSV, TSV, JSONL or Parquet file.")],
    output: options.Output,
    per_row: options.PerRow = None,
    balance: options.Balance = None,
    pool: options.Pool = None,
    methods: options.Methods = "paraphrase,invent",
    keep: options.Keep = None,
    rejects: Annotated[Path | None, Option(help="Write rejected candidates here.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    no_labels: options.NoLabels = False,
    encoding: options.Encoding = None,
    generator: options.Generator = None,
    msfnet: options.Msfnet = None,
    exemplars: options.Exemplars = None,
    spacy_model: options.SpacyModel = None,
    device: options.Device = None,
    workers: options.Workers = None,
    address: options.Address = None,
) -> None:
    """Write INPUT's rows, then new ones. Running an interrupted command again resumes it."""
    from components.files.writing import check_outputs
    from components.settings import ModelChoice, Settings
    from components.source import Source

    rows = Source.read(source, text_column, label_column, not no_labels, encoding, pool)
    check_outputs([output, rejects, report], [source, pool, exemplars])
    settings = Settings.of(per_row, methods, keep, seed, balance)
    choice = ModelChoice.of(generator, msfnet, device, spacy_model, exemplars)
    choice.check_encoders()

    from ray_jobs.augment import AugmentJob, Outputs
    from ray_jobs.cluster import Cluster

    with progress_bar("Augmenting") as bar:
        job = AugmentJob(rows, settings, choice)
        summary = job.run(Outputs(output, rejects, report), Cluster(address, workers), bar)
    print(json.dumps(vars(summary)) if as_json else f"{summary}\nWrote {output}.")


@app.command()
def evaluate(
    train: Annotated[Path, Argument(help="A labelled file, not yet augmented.")],
    test: Annotated[Path | None, Option(help="Test on these rows, instead of on folds.")] = None,
    per_row: options.PerRow = None,
    balance: options.Balance = None,
    pool: options.Pool = None,
    methods: options.Methods = "paraphrase,invent",
    keep: options.Keep = None,
    report: options.Report = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    encoding: options.Encoding = None,
    generator: options.Generator = None,
    msfnet: options.Msfnet = None,
    exemplars: options.Exemplars = None,
    spacy_model: options.SpacyModel = None,
    device: options.Device = None,
    workers: options.Workers = None,
    address: options.Address = None,
) -> None:
    """Tell whether new rows make a classifier better than repeating the old ones does."""
    from components.files.writing import check_outputs
    from components.settings import ModelChoice, Settings
    from components.source import Source

    rows = Source.read(train, text_column, label_column, True, encoding, pool)
    held_out = Source.read(test, text_column, label_column, True, encoding) if test else None
    check_outputs([report], [train, test, pool, exemplars])
    settings = Settings.of(per_row, methods, keep, seed, balance)
    choice = ModelChoice.of(generator, msfnet, device, spacy_model, exemplars)
    choice.check_encoders()

    from components.report import write_evaluate_report
    from ray_jobs.cluster import Cluster
    from ray_jobs.evaluate import EvaluateJob

    with progress_bar("Augmenting") as bar:
        evaluation = EvaluateJob(rows, held_out, settings, choice).run(
            Cluster(address, workers), bar
        )
    if report:
        write_evaluate_report(report, train.name, evaluation)
    print(json.dumps(evaluation.as_json()) if as_json else evaluation)


@app.command()
def paraphrase(
    texts: Annotated[list[str], Argument(metavar="TEXT...")],
    n: Annotated[int, Option("-n", help="Paraphrases of each text, at most.")] = 4,
    methods: options.Methods = "paraphrase",
    keep: options.Keep = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    generator: options.Generator = None,
    msfnet: options.Msfnet = None,
    exemplars: options.Exemplars = None,
    spacy_model: options.SpacyModel = None,
    device: options.Device = None,
) -> None:
    """Print paraphrases of each TEXT, with their scores."""
    from rayphrase.augmenter import Augmenter

    augmenter = Augmenter(
        generator, msfnet, exemplars=exemplars, device=device, spacy_model=spacy_model
    )
    found = augmenter.paraphrase(texts, n, methods=methods, keep=keep or (), seed=seed)
    if as_json:
        results = [
            {"text": text, "paraphrases": [asdict(each) for each in some]}
            for text, some in zip(texts, found, strict=True)
        ]
        print(json.dumps({"results": results}))
        return
    for text, some in zip(texts, found, strict=True):
        print(text, *(f"  {each.score:.2f}  {each.text}" for each in some), sep="\n")
        if len(some) < n:
            print(f"  ({len(some)} of {n} passed the checks)")


@app.command()
def match(
    pairs: Annotated[Path, Argument(help="A file with the columns a and b.")],
    output: options.Output,
    encoding: options.Encoding = None,
    msfnet: options.Msfnet = None,
    device: options.Device = None,
) -> None:
    """Add a score to each pair: the chance that its two texts mean the same."""
    from components.files.pairs import ScoredPairs
    from components.files.reading import read_table
    from components.files.writing import check_outputs
    from components.settings import ModelChoice

    check_outputs([output], [pairs])
    scored = ScoredPairs(read_table(pairs, encoding=encoding), output)
    choice = ModelChoice.of(msfnet=msfnet, device=device)

    from components.loading import Loader

    scored.write(Loader(choice).match(scored.pairs()))
    print(f"Wrote {output}.")


def with_balance_value(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --balance is given 0."""
    return [
        "--balance=0" if this == "--balance" and not after.lstrip("-").isdigit() else this
        for this, after in pairwise([*arguments, ""])
    ]


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(with_balance_value(sys.argv[1:]))
    except (InputError, JobError, OSError) as error:
        sys.exit(f"Error: {error}")
