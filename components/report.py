"""Self-contained HTML reports."""

from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from jinja2 import Environment, PackageLoader

from components.evaluation import Evaluation
from components.files.places import Place, whole
from components.merge import Merge, Settled

SAMPLES, EXAMPLES_A_REASON, SUSPECTS = 30, 3, 200


def write_augment_report(path: Place, merge: Merge) -> None:
    """`merge` has given all its rows, so its summary is complete."""
    added, random = Counter[str | None](), Random(0)
    samples: list[tuple[float, Settled]] = []
    rejections: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
    suspects: list[tuple[object, ...]] = []
    for settled in merge.settled():
        (text, label), outcome = merge.columns.read(settled.cells), settled.outcome
        added[label] += len(outcome.kept)
        if outcome.kept:
            samples = sorted([*samples, (random.random(), settled)], key=lambda s: s[0])[:SAMPLES]
        for each in {each.reason: each for each in outcome.rejected}.values():
            if len(rejections[each.reason]) < EXAMPLES_A_REASON:
                rejections[each.reason].append((text, each.text))
        if outcome.looks_like and len(suspects) < SUSPECTS:
            suspects.append((outcome.row, text, label, outcome.looks_like))
    classes = merge.plan.classes
    render(
        path,
        "augment.html",
        name=merge.source.table.name,
        summary=merge.summary,
        labels={label: str(census.label) for label, census in classes.items()},
        sizes=[(label, c.size, c.size + added[label]) for label, c in classes.items()],
        samples=[(*merge.columns.read(s.cells), s.outcome.kept[:8]) for _, s in samples],
        rejections=rejections,
        suspects=suspects,
    )


def write_evaluate_report(path: Place, name: str, evaluation: Evaluation) -> None:
    render(path, "evaluate.html", name=name, evaluation=evaluation)


def render(path: Place, template: str, name: str, **values: object) -> None:
    pages = Environment(loader=PackageLoader("components"), autoescape=True, trim_blocks=True)
    with whole(path) as file:
        file.write(
            pages.get_template(template)
            .render(values, name=Path(name).name)
            .encode(errors="replace")
        )
