import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from rayphrase.cli import main

COMMAND = Path(sys.executable).with_name("rayphrase")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("text,label\nwhere is my parcel,order\n")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rayphrase", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("augment none.csv -o out.csv", "no file none.csv"),
        ("augment empty.csv -o out.csv", "no rows"),
        ("augment in.csv -o ./in.csv", "would overwrite"),
        ("augment in.csv -o link.csv", "would overwrite"),
        ("augment in.csv -o out.csv --rejects out.csv", "would overwrite"),
        ("augment in.csv -o none/out.csv", "folder that exists"),
        ("augment in.csv -o out.pdf", "no known format"),
        ("augment in.csv -o out.csv --text-column body", "no column 'body'"),
        ("augment in.csv -o out.csv --per-row 0", "1 to 1000"),
        ("augment in.csv -o out.csv --methods swap", "choose from"),
        ("augment in.csv -o out.csv --methods invent --no-labels", "needs labels"),
        ("augment in.csv -o out.csv --keep (", "no regular expression"),
        ("augment in.csv -o out.csv --generator .", "train generator"),
        ("augment in.csv -o out.csv --generator newer", "upgrade rayphrase"),
        ("augment in.csv -o out.csv --device tpu", "cpu or cuda"),
        ("augment in.csv -o out.csv --balance --per-row 2", "give one"),
        ("augment in.csv -o out.csv --balance 5000", "--balance 1001 or less"),
        ("augment in.csv -o out.txt", "no place for 'label'"),
        ("augment in.csv -o out.csv --rejects no.yml", "labelled texts alone"),
        ("augment . -o out.csv", "holds the folders 'newer'"),
        ("augment in.csv -o ftp://host/out.csv", "cannot be reached"),
        ("augment in.csv -o out.csv --diversity 2", "0 to 0.4"),
        ("serve --host 0.0.0.0", "RAYPHRASE_API_KEY"),
        ("train generator in.csv -o newer", "upgrade rayphrase"),
        ("match in.csv -o out.csv", "a and b"),
        ("train msfnet pairs.csv -o out", "label a paraphrase 1"),
    ],
)
def test_bad_input_gets_one_line_and_destroys_nothing(run, arguments, cause):
    Path("empty.csv").touch()
    Path("link.csv").symlink_to("in.csv")
    Path("pairs.csv").write_text("a,b,label\nx,y,maybe\n")
    Path("newer").mkdir()
    Path("newer/model.json").write_text('{"format": 99, "kind": "generator"}')
    before = Path("in.csv").read_bytes()
    message, _ = run(*arguments.split())
    assert cause in message
    assert "\n" not in message
    assert Path("in.csv").read_bytes() == before
    assert not list(Path().glob("*out*"))


def test_bad_input_is_refused_before_any_heavy_import(tmp_path):
    arguments = [sys.executable, "-X", "importtime", COMMAND, "augment", "none.csv", "-o", "a.csv"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 1
    assert "pyarrow" in imported
    assert not imported & {"torch", "ray", "transformers"}


def test_augment_works_beside_a_components_package_of_the_users(tmp_path):
    (tmp_path / "components").mkdir()
    (tmp_path / "components/__init__.py").write_text("raise ImportError('the wrong package')")
    rows = pd.DataFrame(  # two chunks, so that Ray starts
        {"text": ["How do I change my password?", "NA", *[""] * 200], "id": ["007", "1e5"] * 101}
    )
    rows.assign(label="account").to_csv(tmp_path / "in.csv", index=False)
    arguments = "augment in.csv -o out.parquet --per-row 2 --rejects no.jsonl --report r.html"
    result = subprocess.run(
        [COMMAND, *arguments.split(), "--json", "--workers=1"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert result.stderr.splitlines() == ["Augmenting: 50%", "Augmenting: 100%"]
    summary, out = json.loads(result.stdout), pd.read_parquet(tmp_path / "out.parquet")
    assert out[["text", "id"]][:202].equals(rows)
    assert list(out.source_row[202:204]) == [0, 0]
    assert len(out) - 202 == summary["new_rows"] == 404 - summary["shortfall"]
    assert summary["skipped"]["empty"] == 200
    assert "How do I change my password?" in (tmp_path / "r.html").read_text()
    assert len((tmp_path / "no.jsonl").read_text().splitlines()) == sum(
        summary["rejected"].values()
    )


def test_match_adds_a_score(run):
    Path("pairs.csv").write_text(
        "A,B\nI lost my keys,My keys have gone missing\nI lost my keys,The soup is cold\nhello,\n"
    )
    run("match", "pairs.csv", "-o", "out.csv")
    same, different, empty = pd.read_csv("out.csv").score
    assert same > 0.5 > different >= empty == 0


def test_paraphrase_prints_json(run):
    _, out = run("paraphrase", "How do I cancel order 5521?", "-n", "2", "--json")
    (result,) = json.loads(out)["results"]
    assert {"5521" in each["text"] for each in result["paraphrases"]} == {True}


def test_evaluate_gives_a_verdict_for_each_classifier(run, tickets):
    rows = pd.read_csv(tickets)
    rows[[i % 2 == 0 for i in rows.index]].to_csv("train.csv", index=False)
    rows[1:].to_csv("test.csv", index=False)
    _, out = run("evaluate", "train.csv", "--balance", "--test", "test.csv", "--json")
    found = json.loads(out)
    assert (found["test_rows"], found["leaked_rows"]) == (19, 9)
    assert 5 < found["new_rows"] <= 10
    assert [each["classifier"] for each in found["comparisons"]] == ["tfidf", "frozen"]
    assert all(each["accuracy"]["augmented"] > 50 for each in found["comparisons"])


def test_with_no_network_and_no_cache_the_message_names_the_model(tmp_path, tickets):
    arguments = [COMMAND, "augment", tickets, "-o", tmp_path / "out.csv", "--per-row", "99"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    result = subprocess.run(arguments, env=offline, capture_output=True, text=True)
    assert result.stderr.startswith("Error: The model google/flan-t5-base is not on this machine")


def test_the_readmes_commands_run(run, tickets):
    readme = (tickets.parents[1] / "README.md").read_text()
    Path("examples").mkdir()
    pd.read_csv(tickets)[7:13].to_csv("examples/tickets.csv", index=False)  # fewer, to be quick
    printed = ""
    for command in re.findall(r"(?m)^rayphrase ((?:augment|evaluate|paraphrase) .*)", readme):
        code, out = run(*shlex.split(command))
        assert code == 0, command
        printed += out
    assert all(part in printed for part in ("Wrote more.csv", "macro-F1", "£49.99"))


def test_a_saved_index_steers_mcpg_as_its_pairs_do(run, exemplars):
    def candidates(*options):
        run("augment", "in.csv", "-o", "out.csv", "--rejects", "no.csv", "--methods=mcpg", *options)
        return Path("out.csv").read_text() + Path("no.csv").read_text()

    assert run("index", str(exemplars), "-o", "index") == (0, "Wrote index.\n")
    steered = candidates("--per-row=1", "--exemplars", "index")
    assert steered == candidates("--per-row=1", "--exemplars", str(exemplars))
    assert steered != candidates("--per-row=1")
