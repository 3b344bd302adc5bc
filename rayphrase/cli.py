"""The `rayphrase` command. Each command imports what it needs, so that `--help` is quick."""

import json
import sys
from dataclasses import asdict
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
    per_row: Annotated[int, Option(help="New rows for each input row.")] = 8,
    methods: options.Methods = "paraphrase,invent",
    keep: options.Keep = None,
    rejects: Annotated[Path | None, Option(help="Write rejected candidates here.")] = None,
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
    from components.files.reading import read_table
    from components.files.table import Columns
    from components.files.writing import check_outputs
    from components.settings import ModelChoice, Settings

    table = read_table(source, [text_column, label_column], encoding)
    columns = Columns.of(table, text_column, label_column, not no_labels)
    check_outputs([output, rejects], [source, exemplars])
    settings = Settings.of(per_row, methods, keep or (), seed)
    choice = ModelChoice.of(generator, msfnet, device, spacy_model, exemplars)
    choice.check_encoders()

    from ray_jobs.augment import AugmentJob
    from ray_jobs.cluster import Cluster

    with progress_bar("Augmenting") as bar:
        job = AugmentJob(table, columns, output, rejects, settings, choice)
        summary = job.run(Cluster(address, workers), bar)
    print(json.dumps(vars(summary)) if as_json else f"{summary}\nWrote {output}.")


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


def main() -> None:
    try:
        app()
    except (InputError, JobError, OSError) as error:
        sys.exit(f"Error: {error}")
