"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

COLUMNS, MODELS, RAY = "Columns", "Models", "Ray"

Output = Annotated[
    Path, Option("--output", "-o", help="Where to write; the format follows the extension.")
]
Folder = Annotated[Path, Option("--output", "-o", help="The folder to write the model to.")]
PerRow = Annotated[int | None, Option(help="New rows for each input row; 8 if not given.")]
Balance = Annotated[
    int | None,
    Option(metavar="[N]", help="Instead, fill each class to N rows, or to the largest's size."),
]
Pool = Annotated[Path | None, Option(help="Unlabelled texts; those that fit a class are added.")]
Report = Annotated[Path | None, Option(help="Write an HTML report here.")]
Methods = Annotated[str, Option(help="Any of paraphrase, invent and mcpg, with commas between.")]
Keep = Annotated[
    list[str] | None, Option(metavar="REGEX", help="Keep what matches verbatim. Repeatable.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Minutes = Annotated[
    float | None, Option(min=0.01, help="Stop after this much training time, fully annealed.")
]

TextColumn = Annotated[
    str | None,
    Option(help="The column of texts, if it has no usual name.", rich_help_panel=COLUMNS),
]
LabelColumn = Annotated[
    str | None,
    Option(help="The column of labels, if it has no usual name.", rich_help_panel=COLUMNS),
]
NoLabels = Annotated[
    bool, Option("--no-labels", help="Paraphrase with no label check.", rich_help_panel=COLUMNS)
]
Encoding = Annotated[
    str | None, Option(help="The input's encoding, if not UTF-8.", rich_help_panel=COLUMNS)
]

Generator = Annotated[
    Path | None, Option(help="A folder from `train generator`.", rich_help_panel=MODELS)
]
Msfnet = Annotated[
    Path | None, Option(help="A folder from `train msfnet`.", rich_help_panel=MODELS)
]
Encoder = Annotated[
    str, Option(help="A sentence-transformers model, by name or folder.", rich_help_panel=MODELS)
]
Exemplars = Annotated[
    Path | None, Option(help="Pairs (a, b) whose style mcpg follows.", rich_help_panel=MODELS)
]
SpacyModel = Annotated[
    str | None, Option(help="Adds this spaCy model's entities and tags.", rich_help_panel=MODELS)
]
Device = Annotated[
    str | None, Option(help="cpu or cuda; cuda where there is one.", rich_help_panel=MODELS)
]

Workers = Annotated[
    int | None,
    Option(min=1, help="As many as CPUs and memory allow, if not given.", rich_help_panel=RAY),
]
Address = Annotated[
    str | None, Option(help="Join this Ray cluster instead of starting one.", rich_help_panel=RAY)
]
