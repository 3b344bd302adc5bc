import gzip
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.errors import InputError
from components.files.reading import read_table
from components.files.table import Columns, Table
from components.files.writing import Generated, Writer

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
    Writer(target, table, {}).write(table.rows())
    return target


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"hello, you",greet\nbye,part'),
        ("a.csv", "\ufefftext;label\r\nhello, you;greet\r\n;\r\n\r\nbye;part\r\n"),
        ("a.CSV", 'Export, March\n\n Utterance , INTENT,,\n"hello, you", Greet ,,\nbye,PART,,\n'),
        ("a.csv", 'label, text\ngreet, "hello, you"\npart, bye\n'),
        ("a.csv", "sep=|\ntext|label\nhello, you|greet\nbye|part\n"),
        ("a.tsv", "label\ttext\ngreet\thello, you\npart\tbye\n"),
        ("a.jsonl", '{"text": "hello, you", "label": "greet"}\n\n{"label": "part", "text": "bye"}'),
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
        ("a.jsonl", "[" * 2000, "line 1 is not JSON"),
        ("a.jsonl.gz", "plain", "cannot be read"),
        ("a.parquet", "plain", "cannot be read"),
        ("a.doc", "plain", "no known format"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        labelled(saved(tmp_path, name, content))


cells = st.text() | st.sampled_from(["007", "NA", "null", "1e5", "=SUM(A1)", "a\r\nb", ' "x"'])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "jsonl.gz", "parquet"])
@given(
    st.lists(st.fixed_dictionaries({"text": cells, "label": st.just("x"), "n": cells}), min_size=1)
)
def test_writing_then_reading_gives_the_cells_back(tmp_path, suffix, rows):
    path = tmp_path / f"a.{suffix}"
    Writer(path, Table("rows", [*rows[0]], lambda: iter(rows)), {}).write(rows)
    assert list(read_table(path).rows()) == rows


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
        Writer(tmp_path / "b.parquet", read_table(source), {})


def test_only_our_own_texts_are_kept_from_becoming_formulas(tmp_path):
    path = tmp_path / "a.csv"
    rows = [{"text": "=1+1"}, {"text": Generated("@shop help")}]
    Writer(path, Table.empty(), {"text": pa.string()}).write(rows)
    assert path.read_text().splitlines() == ["text", "=1+1", "'@shop help"]


def test_a_failed_write_leaves_the_earlier_output(tmp_path):
    def rows():
        yield {"text": "new"}
        raise OSError("No space left on device")

    path = saved(tmp_path, "a.csv", "earlier")
    with pytest.raises(OSError, match="No space"):
        Writer(path, Table.empty(), {"text": pa.string()}).write(rows())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
