import gzip
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.errors import InputError
from components.files.reading import read_table
from components.files.table import Columns, Generated, Layout, Table
from components.files.writing import Writer

CLEAN = [("hello, you", "greet"), ("bye", "part")]


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def labelled(path, **options):
    table = read_table(path, **options)
    return [Columns.of(table).read(row) for row in table.rows()]


def copied(source, target):
    table = read_table(source)
    Writer(target, Layout(table, roles=Columns.of(table, labels=False))).write(table.rows())
    return target


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"hello, you",greet\nbye,part'),
        ("a.csv", "\ufefftext;label\r\nhello, you;greet\r\n;\r\n\r\nbye;part\r\n"),
        ("a.CSV", 'Export, March\n\n Utterance , INTENT,,\n"hello, you", Greet ,,\nbye,PART,,\n'),
        ("a.csv", 'label, text\ngreet, "hello, you"\npart, bye\n'),
        ("a.csv", "sep=|\ntext|label\nhello, you|greet\nbye|part\n"),
        ("a.csv", '```csv\ntext,label\n"hello, you",ｇreet\nbye,part\n```\n'),
        ("a.tsv", "label\ttext\ngreet\thello, you\npart\tbye\n"),
        ("a.jsonl", '{"text": "hello, you", "label": "greet"}\n\n{"label": "part", "text": "bye"}'),
        (
            "a.json",
            '{"x": [{"Text":"hello, you","label":"greet"},\n{"Text":"bye","label":"part"}]}',
        ),
        ("a.json", '{"text": "hello, you", "label": "greet"}\n{"label": "part", "text": "bye"}\n'),
        ("a.csv.gz", gzip.compress(b'text,label\n"hello, you",greet\nbye,part\n', mtime=0)),
    ],
)
def test_files_as_people_save_them_read_like_a_clean_one(tmp_path, name, content):
    assert labelled(saved(tmp_path, name, content)) == CLEAN


def test_a_comma_in_a_file_of_one_column_is_text(tmp_path):
    assert labelled(saved(tmp_path, "a.csv", "text\nhello, you\n")) == [("hello, you", None)]


def test_another_encoding_is_named_by_the_user(tmp_path):
    path = saved(tmp_path, "a.csv", "text\ncafé\n".encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        labelled(path)
    assert labelled(path, encoding="cp1252") == [("café", None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text,label\na,b\nc,d,e\n", "line 3: 3 cells"),
        ("a.csv", 'text,label\n"open,b\nc,d\n', "line 3"),
        ("a.csv", "text,text\na,b\n", "two columns named 'text'"),
        ("a.csv", "body,label\na,b\n", "'body', 'label'.*--text-column"),
        ("a.csv", "text,kind\na,b\n", "--label-column.*--no-labels"),
        ("a.csv", "text,intent,category\na,b,c\n", "'intent', 'category'.*--label-column"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2 is not JSON"),
        ("a.jsonl", "[1]", "line 1 is not a JSON object"),
        ("a.jsonl", "[" * 2000, "line 1 is nested"),
        ("a.json", '[{"text": ' + "[" * 200 + "]" * 200 + "}]", "nested over 100"),
        ("a.json", '{"text": {"0": "a"}, "label": {"0": "b"}}', 'orient="records"'),
        ("a.txt", "a\tb\nc\td\n", "name it .tsv"),
        ("a.xlsx", "plain", "cannot be read"),
        ("a.yml", "stories: []", "no list under `nlu:`"),
        ("a.yml", "nlu: [", "not YAML"),
        ("a.yml", "nlu: " + "[" * 2000, "nest"),
        (
            "a.yml",
            "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
            "aliases included",
        ),
        ("a.yml", "nlu:\n- intent: a\n  examples: |\n    - [b]{c}\n", "line 2: an entity"),
        ("a.yml", "nlu:\n- intent: a\n  examples: [b]\n", "put them under"),
        ("a.jsonl.gz", "plain", "cannot be read"),
        ("a.parquet", "plain", "cannot be read"),
        ("a.doc", "plain", "no known format"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        labelled(saved(tmp_path, name, content))


cells = st.text() | st.sampled_from(
    ["007", "NA", "null", "1e5", "=SUM(A1)", "a\r\nb", ' "x"', "<r>&</r>", "_x000D_"]
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "jsonl.gz", "json", "parquet", "xlsx"])
@given(
    st.lists(st.fixed_dictionaries({"text": cells, "label": st.just("x"), "n": cells}), min_size=1)
)
def test_writing_then_reading_gives_the_cells_back(tmp_path, suffix, rows):
    path = tmp_path / f"a.{suffix}"
    Writer(path, Layout(Table("rows", [*rows[0]], lambda: iter(rows)))).write(rows)
    # A sheet knows no difference between an empty text and an empty cell.
    found = [
        {k: "" if v is None and suffix == "xlsx" else v for k, v in row.items()}
        for row in read_table(path).rows()
    ]
    assert found == rows


def test_json_values_and_csv_separators_survive(tmp_path):
    line = (
        '{"text": "é", "n": 0.12345678901234567890, "id": 12345678901234567890, "o": {"a": [1]}}\n'
    )
    assert copied(saved(tmp_path, "a.jsonl", line), tmp_path / "b.jsonl").read_text() == line
    content = b"text;n\r\na,b;007\r\n"
    assert copied(saved(tmp_path, "a.csv", content), tmp_path / "b.csv").read_bytes() == content


def test_parquet_types_survive(tmp_path):
    table = pa.table(
        {
            "text": ["a"],
            "small": pa.array([1], pa.int8()),
            "day": [date(2027, 1, 2)],
            "price": [Decimal("1.10")],
            "moment": pa.array([1], pa.timestamp("ns")),
        }
    )
    pq.write_table(table, tmp_path / "a.parquet")
    assert pq.read_table(copied(tmp_path / "a.parquet", tmp_path / "b.parquet")) == table


def test_a_column_of_mixed_types_is_refused_for_parquet(tmp_path):
    source = saved(tmp_path, "a.jsonl", '{"text": "a", "n": 1}\n{"text": "b", "n": "x"}')
    with pytest.raises(InputError, match="write .jsonl"):
        Writer(tmp_path / "b.parquet", Layout(read_table(source)))


def test_only_our_own_texts_are_kept_from_becoming_formulas(tmp_path):
    path = tmp_path / "a.csv"
    rows = [{"text": "=1+1"}, {"text": Generated("@shop help")}]
    Writer(path, Layout(Table.empty(), {"text": pa.string()})).write(rows)
    assert path.read_text().splitlines() == ["text", "=1+1", "'@shop help"]


def test_a_failed_write_leaves_the_earlier_output(tmp_path):
    def rows():
        yield {"text": "new"}
        raise OSError("No space left on device")

    path = saved(tmp_path, "a.csv", "earlier")
    with pytest.raises(OSError, match="No space"):
        Writer(path, Layout(Table.empty(), {"text": pa.string()})).write(rows())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("suffix", ["csv", "txt", "jsonl.gz", "json", "parquet"])
def test_a_huge_cell_is_refused(tmp_path, suffix):
    table, path = Table.of_texts(["x" * 10_000_001]), tmp_path / f"a.{suffix}"
    Writer(path, Layout(table, roles=Columns("text", None))).write(table.rows())
    with pytest.raises(InputError, match="over 10,000,000 characters"):
        labelled(path)


def test_plain_text_has_one_example_a_line(tmp_path):
    source = saved(tmp_path, "a.txt", '\ufefftext\r\n\r\n"a", b \r\n')
    assert copied(source, tmp_path / "b.txt").read_bytes() == b'text\n"a", b \n'
    with pytest.raises(InputError, match="row 1 is not one line"):
        copied(saved(tmp_path, "a.csv", 'text\n"a\nb"'), tmp_path / "b.txt")


def test_shards_are_read_in_order_as_one_table(tmp_path):
    saved(tmp_path, "part-1.csv", "Label ;TEXT\npart;bye\n")
    saved(tmp_path, "part-0.csv", 'text,label\n"hello, you",greet\n')
    for name in ("part-2.csv", "_SUCCESS", ".part-0.csv", "README.txt"):
        saved(tmp_path, name, "")
    assert labelled(tmp_path) == CLEAN


def test_a_workbook_as_people_make_it_keeps_its_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the export"])
    sheet, day = book.create_sheet("rows"), datetime(2027, 1, 2)
    for row in (["March"], [], [None, " Text", "Label", "id", "day"], [None, "a", 1, 7, day], []):
        sheet.append(row)
    sheet.append([None, "=SUM(A1)", 2, "0012345678901234567890", None, True])
    sheet["D4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")

    first, second = (copied(tmp_path / "a.xlsx", tmp_path / name) for name in ("b.xlsx", "c.xlsx"))
    written = openpyxl.load_workbook(first).active
    assert list(written.values) == [
        (" Text", "Label", "id", "day", "column 5"),
        ("a", 1, 7, day, None),
        ("=SUM(A1)", 2, "0012345678901234567890", None, True),
    ]
    assert (written["A3"].data_type, written["C2"].number_format) == ("s", "000")
    assert first.read_bytes() == second.read_bytes()


def test_excel_rounds_no_number_and_cuts_no_text(tmp_path):
    source = saved(tmp_path, "a.jsonl", '{"text": "a", "id": 1234567890123456789, "n": 0.25}')
    (row,) = read_table(copied(source, tmp_path / "a.xlsx")).rows()
    assert row == {"text": "a", "id": "1234567890123456789", "n": 0.25}
    with pytest.raises(InputError, match="32,767 characters"):
        copied(saved(tmp_path, "a.txt", "x" * 40_000), tmp_path / "b.xlsx")
