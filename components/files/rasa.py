"""Rasa NLU YAML. New examples are spliced into the file's own text, so all else stays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import regex
import yaml

from components.errors import InputError
from components.files.annotations import items_of
from components.files.file import MAX_DEPTH, File, too_deep
from components.files.markup import marked, unmarked
from components.files.table import Layout, Row, Table

MAX_DOCUMENT, MAX_NODES = 10_000_000, 1_000_000
COLUMNS = ["text", "intent", "entities"]


@dataclass(frozen=True)
class Gap:
    """Where an intent's examples end, and how the next would be written."""

    position: int
    opening: str
    quoted: bool


@dataclass(frozen=True)
class Document:
    text: str
    gaps: list[Gap]  # one for each row


def read_rasa(file: File) -> Table:
    text = file.read(MAX_DOCUMENT, "split it")
    rows, gaps, values = [], list[Gap](), []
    for item in nlu_items(text, str(file)):
        fields = fields_of(item)
        if "examples" not in fields:
            continue
        where = f"{file}, line {item.start_mark.line + 1}"
        examples = list(examples_of(fields["examples"], where))
        if "synonym" in fields or "lookup" in fields:
            values += examples
        elif isinstance(intent := fields.get("intent"), yaml.ScalarNode) and examples:
            try:
                found = [unmarked(example) for example in examples]
            except (ValueError, TypeError, RecursionError) as error:
                raise InputError(f"{where}: an entity is not JSON ({error}); mend it.") from error
            rows += [dict(zip(COLUMNS, (t, intent.value, e), strict=True)) for t, e in found]
            gaps += [gap_after(fields["examples"], text, where)] * len(found)
    document = Document(text, gaps)
    return Table(str(file), COLUMNS, lambda: iter(rows), document=document, slot_values=values)


def nlu_items(text: str, name: str) -> list[Any]:
    try:
        check_size(text, name)
        root = yaml.compose(text, yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise InputError(
            f"{name} is not YAML ({' '.join(str(error).split())}); mend it."
        ) from error
    if not isinstance(nlu := fields_of(root).get("nlu"), yaml.SequenceNode):
        raise InputError(f"{name} has no list under `nlu:`; give a Rasa NLU file.")
    return list(nlu.value)


def check_size(text: str, name: str) -> None:
    """Counts what aliases stand for without expanding them. A long text counts as many nodes."""
    total, sizes, opened = 0, dict[str, int](), list[tuple[str, int]]()
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(str(event.anchor), MAX_NODES)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[str(event.anchor)] = size = 1 + len(event.value) // 20
            total += size
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((str(event.anchor), total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        if len(opened) > MAX_DEPTH:
            raise too_deep(name)
        if total > MAX_NODES:
            raise InputError(f"{name} has over {MAX_NODES:,} values, aliases included; split it.")


def fields_of(node: Any) -> dict[str, Any]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {key.value.lower(): value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def examples_of(node: Any, where: str) -> Iterator[str]:
    if isinstance(node, yaml.ScalarNode):
        for line in map(str.strip, node.value.split("\n")):
            # Rasa passes over other lines too. They stay in the file.
            if line.startswith("-") and line[1:].strip():
                yield line[1:].strip()
        return
    for example in node.value:
        if not isinstance(text := fields_of(example).get("text", example), yaml.ScalarNode):
            raise InputError(f"{where}: an example is no text; put them under `examples: |`.")
        yield text.value.strip()


def gap_after(node: Any, text: str, where: str) -> Gap:
    last = node
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    start, end = node.start_mark.index, max(last.end_mark.index, node.start_mark.index)
    written, listed = text[start:end].rstrip(), isinstance(node, yaml.SequenceNode)
    if not (
        dash := regex.search(
            r"(?<![^\r\n]) *(?=-)", text, pos=start - node.start_mark.column, endpos=end
        )
    ) or (node.flow_style if listed else node.style != "|"):
        raise InputError(f"{where}: examples cannot be added; put them under `examples: |`.")
    rest = regex.match(r"[^\r\n]*", text, pos=start + len(written))
    assert rest
    key = "text: " if listed and isinstance(node.value[0], yaml.MappingNode) else ""
    return Gap(rest.end(), f"{dash[0]}- {key}", quoted=listed)


def check_rasa(layout: Layout) -> None:
    roles, name = layout.roles, layout.like.name
    if not (roles and roles.label):
        raise InputError("Rasa YAML holds labelled texts alone; write .csv or .jsonl.")
    layout.require_only([roles.text, roles.label, "entities"], "Rasa YAML")
    for number, row in enumerate([] if layout.like.document else layout.like.rows(), start=1):
        text, label = roles.read(row)
        entities = items_of(row.get("entities"))
        fits = all(isinstance(e, dict) and {"start", "end", "entity"} <= set(e) for e in entities)
        if not (label and text.strip() and fits) or unmarked(marked(text, entities))[0] != text:
            raise InputError(f"{name}, row {number} makes no Rasa example; write .csv or .jsonl.")


def write_rasa(layout: Layout, file: IO[str], rows: Iterable[Row]) -> None:
    roles = layout.roles
    assert roles

    def example(row: Row) -> str:
        return marked(row[roles.text], items_of(row.get("entities")))

    if (document := layout.like.document) is None:
        intents = defaultdict(list)
        for row in rows:
            intents[str(row[roles.label])].append(example(row))
        file.write('version: "3.1"\nnlu:\n')
        for intent, examples in intents.items():
            plain = all(each.isprintable() and each == each.strip() for each in examples)
            gap = Gap(0, "    - " if plain else "    - text: ", quoted=not plain)
            file.write(f"- intent: {quoted(intent)}\n  examples:{' |' if plain else ''}")
            file.write(lines(gap, examples, "\n") + "\n")
        return
    new, position = defaultdict(list), 0
    for row in islice(rows, len(document.gaps), None):
        new[document.gaps[row["source_row"]]].append(example(row))
    newline = regex.findall(r"\r\n?|\n", document.text)[0]
    for gap in sorted(new, key=lambda gap: gap.position):
        file.write(document.text[position : gap.position] + lines(gap, new[gap], newline))
        position = gap.position
    file.write(document.text[position:])


def lines(gap: Gap, examples: list[str], newline: str) -> str:
    spelt = map(quoted, examples) if gap.quoted else (" ".join(e.splitlines()) for e in examples)
    return "".join(newline + gap.opening + example for example in spelt)


def quoted(text: str) -> str:
    return yaml.safe_dump(str(text), default_style='"', allow_unicode=True, width=2**30).strip()
