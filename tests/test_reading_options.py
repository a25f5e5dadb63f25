"""Every command shows its columns, and takes the options that its messages advise."""

import json

import pytest

ROWS = "key;said;why;stars;message\nk1;a bad day;bad;1;x\nk2;a fine day;fine;5;y\nMade by Acme\n"
COLUMNS = "--text-column", "said", "--sentiment-column", "stars", "--id-column", "key"


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "a.csv").write_text(ROWS)
    return path


def test_evaluate(run, file):
    assert "--span-column" in run("evaluate", file, *COLUMNS, "--labels", "stars").stdout
    advice = run("evaluate", file, *COLUMNS, "--span-column", "why").stderr
    assert "--labels" in advice and "--detect" not in advice
    result = run("evaluate", file, *COLUMNS, "--span-column", "why", "--labels", "stars", "--json")
    assert json.loads(result.stdout)["rows"] == 2
    assert "text from 'said', span from 'why'" in result.stderr and "by Acme" in result.stderr


def test_submit(run, file):
    result = run("submit", file, *COLUMNS, "--detect", "--out", out := file.with_name("out.csv"))
    assert "in UTF-8; text from 'said', id from 'key'" in result.stderr
    assert [line[:3] for line in out.read_text().splitlines()[1:]] == ["k1,", "k2,"]


def test_a_command_without_the_option_does_not_advise_it(run, home, tmp_path):
    (path := tmp_path / "a.csv").write_text("message,body\nhi,ho\n")
    assert "Name one column 'text'" in run("download", "data", "--from", path).stderr


def test_a_model_is_not_scored_against_its_own_spans_unasked(run, file):
    file.write_text("text,sentiment\nwhat a bad day,negative\n")
    run("extract", file, "--out", out := file.with_name("out.csv"))
    result = run("evaluate", out)
    assert "no Jaccard" in result.stdout and "span from" not in result.stderr
    assert run("evaluate", out, "--span-column", "span_text").returncode == 0
