"""Options that several commands share. Importing this is quick; the methods import the rest."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from components.methods import DEFAULT_DIVERSITY, DEFAULT_METHODS

if TYPE_CHECKING:
    from components.settings import ModelChoice, Settings
    from ray_jobs.cluster import Cluster


def file(help: str, *names: str, metavar: str = "FILE") -> Any:
    """A path or a URI. As a `Path`, a URI would lose a slash."""
    return Option(*names, help=help, metavar=metavar)


Output = Annotated[str, file("Where to write; the format follows the extension.", "--output", "-o")]
Folder = Annotated[str, file("The folder to write.", "--output", "-o", metavar="DIR")]
Report = Annotated[str | None, file("Write an HTML report here.")]
Methods = Annotated[str, Option(help="Any of paraphrase, invent and mcpg, with commas between.")]
Keep = Annotated[
    list[str] | None, Option(metavar="REGEX", help="Keep what matches verbatim. Repeatable.")
]
Diversity = Annotated[float, Option(help="The encoder's dropout for mcpg, from 0 to 0.4.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[str | None, Option(help="The input's encoding, if not UTF-8.")]
Generator = Annotated[str | None, file("A folder from `train generator`.", metavar="DIR")]
Msfnet = Annotated[str | None, file("A folder from `train msfnet`.", metavar="DIR")]
Device = Annotated[str | None, Option(help="cpu or cuda; cuda where there is one.")]
Address = Annotated[str | None, Option(help="Join this Ray cluster instead of starting one.")]


@dataclass
class Amount:
    per_row: Annotated[int | None, Option(help="New rows for each input row; 8 if not given.")] = (
        None
    )
    balance: Annotated[
        int | None,
        Option(metavar="[N]", help="Instead, fill each class to N rows, or to the largest's size."),
    ] = None
    pool: Annotated[str | None, file("Unlabelled texts; those that fit a class are added.")] = None
    methods: Methods = ",".join(DEFAULT_METHODS)
    keep: Keep = None
    diversity: Diversity = DEFAULT_DIVERSITY
    seed: Seed = 0

    def settings(self) -> "Settings":
        from components.settings import Settings

        return Settings.of(
            self.per_row, self.methods, self.keep, self.seed, self.balance, self.diversity
        )


@dataclass
class Reading:
    text_column: Annotated[str | None, Option(help="The texts, if they have no usual name.")] = None
    label_column: Annotated[str | None, Option(help="The labels, likewise.")] = None
    encoding: Encoding = None


@dataclass
class Models:
    generator: Generator = None
    msfnet: Msfnet = None
    exemplars: Annotated[
        str | None, file("Pairs (a, b) whose style mcpg follows, or a folder from `index`.")
    ] = None
    spacy_model: Annotated[str | None, Option(help="Adds this spaCy model's entities.")] = None
    device: Device = None

    def choice(self) -> "ModelChoice":
        from components.settings import ModelChoice

        return ModelChoice.of(**vars(self))


@dataclass
class Ray:
    workers: Annotated[
        int | None, Option(min=1, help="As many as CPUs and memory allow, if not given.")
    ] = None
    address: Address = None

    def cluster(self) -> "Cluster":
        from ray_jobs.cluster import Cluster

        return Cluster.of(self.address, self.workers)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of a command's dataclass parameters as options of its own."""
    own = signature(command).parameters
    groups: dict[str, Any]
    groups = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(
                **{field: given.pop(field) for field in signature(group).parameters}
            )
        command(**given)

    flat = [
        each.replace(kind=Parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        for each in (signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    run.__dict__["__signature__"] = Signature(flat)
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
