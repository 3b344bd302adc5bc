import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from components.files.markup import marked, unmarked
from components.files.reading import read_table
from components.files.writing import Writer
from components.merge import Merge, layout_of
from components.plan import make_plan
from components.records import Candidate, Harvest, Outcome
from components.settings import Settings
from components.source import Source

# Lines that begin with + are those that augmenting should add.
NLU = """\
version: "3.1"  # é 🎉
nlu:
- intent: fly
  metadata: {tone: neutral}
  examples: |
    - from [Oslo]{"entity": "city", "role": "origin", "group": "1"} to [NYC](city:new york)
    - take me away
+    - to [NYC]{"entity": "city", "value": "new york"}, from [Oslo]{"entity": "city", "role": "origin", "group": "1"}

# a comment
- synonym: new york
  examples: |
    - the big apple
- regex: code
  examples: |
    - \\d{4}
- intent: greet
  examples:
  - text: |
      hello [Ola](name)
    metadata:
      tone: warm  # very
+  - text: "[Ola](name): hi"
- intent: part
  examples: |-
      - bye
+      - so long"""  # noqa: E501
NEW = ["to NYC, from Oslo", None, "Ola: hi", "so long"]


def augmented(path, output, texts):
    source = Source.read(path)
    outcomes = [
        Outcome(row, 1, [Candidate(text, "paraphrase")] if text else [])
        for row, text in enumerate(texts)
    ]
    merge = Merge(source, make_plan(source, Settings(1)), lambda: [Harvest(outcomes, [])])
    Writer(output, layout_of(source, merge.plan)).write(merge.all_rows())
    return output


@pytest.fixture(params=["\n", "\r\n", "\r"])
def nlu(tmp_path, request):
    old = [line for line in NLU.split("\n") if not line.startswith("+")]
    (tmp_path / "nlu.yml").write_bytes(request.param.join(old).encode())
    return tmp_path / "nlu.yml"


def test_new_examples_follow_the_old_and_all_else_stays(nlu, tmp_path):
    output = augmented(nlu, tmp_path / "out.yml", NEW)
    assert output.read_text(encoding="utf-8") == NLU.replace("\n+", "\n")
    assert read_table(output).slot_values == ["the big apple"]


def test_examples_survive_a_trip_through_csv(nlu, tmp_path):
    lines = augmented(nlu, tmp_path / "out.csv", []).read_text().splitlines()
    bare = [line.removesuffix(",source_row,method,score").removesuffix(",,,") for line in lines]
    (tmp_path / "bare.csv").write_text("\n".join(bare))
    output = augmented(tmp_path / "bare.csv", tmp_path / "out.yml", [])
    assert yaml.safe_load(output.read_text())["version"] == "3.1"
    assert list(read_table(output).rows()) == list(read_table(nlu).rows())


words = st.text(st.characters(exclude_characters="[]"), min_size=1)
names = st.text("abc_", min_size=1)


@given(
    words,
    words,
    st.lists(st.fixed_dictionaries({"entity": names}, optional={"role": names}), min_size=1),
)
def test_marking_then_unmarking_gives_the_entities_back(before, inside, notes):
    entities = [note | {"start": len(before), "end": len(before + inside)} for note in notes]
    assert unmarked(marked(before + inside, entities)) == (before + inside, entities)
