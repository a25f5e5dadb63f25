"""From a user's file to spans, phrases and exports."""

import csv
import datetime
import io
import json

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tweetspan import TweetspanError, tables
from tweetspan.insights import extraction, groups, phrases, words
from tweetspan.insights.extraction import Spans
from tweetspan.insights.output import COLUMNS, Output
from tweetspan.tables import exports

ROWS = [
    ["0012", "=1+1 is about the level of it, useless", "negative", "-5"],
    ["1850000000000000001", "what a wonderful day", "", "+cmd"],
    ["3", "  ", "neutral", ""],
    ["4", "a" * 25_001, "neutral", ""],
    ["5", "fine I suppose", "mixed", ""],
    ["6", "El vuelo se retrasó tres horas y nadie nos ayudó", "negative", ""],
    ["7", "ужасно", "", ""],
    ["8", "what a wonderful day", "", "@x"],
]


@pytest.fixture
def file(tmp_path):
    with (path := tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as out:
        csv.writer(out).writerows([["id", "text", "sentiment", "=extra"], *ROWS])
    return path


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "jsonl"])
def test_every_row_comes_out_in_order_with_its_cells_and_a_status(run, file, kind):
    result = run("extract", file, "--out", out := file.with_suffix(f".{kind}"))
    assert "text from 'text', id from 'id', sentiment from 'sentiment'" in result.stderr
    table = tables.read(out)
    assert table.grid.header == ["id", "text", "sentiment", "=extra", *COLUMNS]
    assert [list(row) for row in zip(*map(table.cells, range(4)), strict=True)] == ROWS
    assert table.cells(9) == [
        "done",
        "done",
        "empty",
        "too long",
        "unknown label",
        *["not English"] * 2,
        "done",
    ]
    for _, text, _, _, span, start, end, sentiment, confidence, status, *_ in table.grid.rows:
        assert (
            (text[start:end] == span and 0 < confidence <= 1) if status == "done" else not sentiment
        )
    assert table.cells(4)[1] == table.cells(4)[7] and "wonderful" in table.cells(4)[7]


def test_csv_guards_formulas_but_not_numbers_and_offsets_count_the_guard(run, file):
    run("extract", file, "--out", out := file.with_name("out.csv"))
    header, first, second, *_ = csv.reader(io.StringIO(out.read_text("utf-8-sig")))
    assert (header[3], first[1], first[3], second[3]) == (
        "'=extra",
        f"'{ROWS[0][1]}",
        "-5",
        "'+cmd",
    )
    assert first[1][int(first[5]) : int(first[6])] == first[4]


@pytest.mark.parametrize("kind", exports.WRITERS)
@pytest.mark.parametrize(
    ("text", "start", "end"),
    [("@acme so bad", 6, 12), ("=) lovely", 0, 2), ("-5 is cold", 0, 2), ("so bad", 0, 2)],
)
def test_offsets_are_true_of_the_file_as_written(kind, text, start, end):
    table, spans = tables.parse(f"text\n{text}".encode(), "a.csv"), Spans.waiting(1)
    spans.status[0], spans.start[0], spans.end[0] = 0, start, end
    raw = exports.to_bytes(kind, Output(table).header(), Output(table).rows(spans))
    written, span, first, last, *_ = tables.parse(raw, f"a.{kind}").grid.rows[0]
    assert written[int(first) : int(last)] == span and span.endswith(text[start:end])


def test_xlsx_refuses_a_text_that_it_would_cut():
    exports.check_fits("xlsx", ["text"], [["😀" * 16_383]])
    for attempt in exports.check_fits, exports.to_bytes:
        with pytest.raises(TweetspanError, match="32,767 UTF-16 units in a cell"):
            attempt("xlsx", ["text"], [["😀" * 16_384]])


@settings(max_examples=40)
@given(
    st.text(st.characters(codec="utf-8"), min_size=1)
    | st.sampled_from(["=A1", "{=A1}", "<r>hm</r>", "_x000D_", "http://a.b", "#N/A"])
)
def test_exact_formats_are_exact_and_xlsx_holds_only_strings(text):
    for kind in "xlsx", "parquet", "jsonl":
        raw = exports.to_bytes(kind, ["id", "text"], [["1", text]])
        assert tables.parse(raw, f"a.{kind}").column("text") == [text]
        if kind == "xlsx":
            assert openpyxl.load_workbook(io.BytesIO(raw)).active["B2"].data_type == "s"


def test_typed_cells_keep_their_types_but_ids_become_text(run, tmp_path):
    row = {
        "id": 1850000000000000001,
        "text": "lovely",
        "likes": 3,
        "day": datetime.date(2026, 1, 2),
    }
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), source := tmp_path / "in.parquet")
    run("extract", source, "--out", out := tmp_path / "out.parquet")
    [found] = pyarrow.parquet.read_table(out).to_pylist()
    assert {key: found[key] for key in row} == row | {"id": "1850000000000000001"}


def test_half_an_emoji_can_be_written_in_every_format():
    for kind in exports.WRITERS:
        raw = exports.to_bytes(kind, ["text"], [["great\ud83d"]])
        wanted = "great" + chr(0xD83D if kind == "jsonl" else 0xFFFD)
        assert tables.parse(raw, f"a.{kind}").column("text") == [wanted]


def test_an_output_can_be_read_again_and_loses_nothing(run, file):
    run("extract", file, "--out", first := file.with_suffix(".jsonl"))
    run("extract", first, "--out", second := file.with_name("again.jsonl"))
    row = json.loads(second.read_text().splitlines()[0])
    assert row["span_text (2)"] == row["span_text"] and len(row) == 22


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "in.csv"], "is the input file"),
        (["--out", "a.pdf"], "Choose from: .xlsx, .csv"),
        (["--out", "a.csv", "--text-column", "body"], "no column 'body'. It has: 'id', 'text'"),
        (["--out", "a.csv", "--sentiment-column", "id"], "Say what they mean"),
        (["--out", "a.csv", "--labels", "good"], "Write labels as"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(run, file, monkeypatch, arguments, message):
    monkeypatch.chdir(file.parent)
    before, result = file.read_bytes(), run("extract", file, *arguments)
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == before


def test_repeats_are_computed_once_and_a_resume_does_only_the_rest(fast, monkeypatch):
    asked, run = [], type(fast).run
    monkeypatch.setattr(extraction, "_CHUNK", 2)
    monkeypatch.setattr(
        type(fast), "run", lambda m, a, keep: asked.extend(t for t, _ in a) or run(m, a, keep)
    )
    texts = ["so sad", "lovely", "so sad", "awful", "lovely"]
    whole = extraction.fill(Spans.waiting(5), fast, texts, [None] * 5)
    assert asked == ["so sad", "lovely", "awful"]
    half = Spans(*(field.copy() for field in whole.fields()), whole.opinions[:2] + [None] * 3)
    half.status[2:], half.end[2:] = extraction.WAITING, 0
    extraction.fill(half, fast, texts, [None] * 5)
    assert asked[3:] == ["awful"] and np.array_equal(half.fields(), whole.fields())
    assert half.opinions == whole.opinions


def corpus(*rows):
    """Each row is a text with its span in brackets, and is negative unless it starts with +."""
    texts, spans = [row.replace("[", "").replace("]", "") for row in rows], Spans.waiting(len(rows))
    for at, row in enumerate(rows):
        spans.status[at], spans.sentiment[at] = 0, 2 * row.startswith("+")
        spans.start[at], spans.end[at] = row.index("["), row.index("]") - 1
    return phrases.PhraseIndex(texts, spans)


def test_spans_are_grouped_over_case_and_stretching():
    found = corpus(
        "[so sad] now",
        "I'm [SOOOO saaad!!]",
        "[So sad.] really",
        "[good] grief",
        "[gooood] lord",
        "[god] no",
    )
    assert [
        (p.phrase, p.tweets) for p in found.top("spans", "negative", np.ones(6, bool), "count")
    ] == [
        ("so sad", 3),
        ("good", 2),
        ("god", 1),
    ]


def test_topics_name_the_cause_and_count_every_row_that_has_them():
    far = f"on hold {'and so on ' * 20}[awful]"
    rows = [far, *["[hate] 40 minutes on hold"] * 2, "[worst]: my bag", "[sad] about our bags"]
    found, every = corpus(*rows, "[ugh], food", "+[great] food"), np.ones(7, bool)
    top = found.top("topics", "negative", every)
    assert [(p.phrase, p.tweets, p.lean) for p in top] == [
        ("on hold", 3, 1),
        ("bag", 2, 1),
        ("food", 1, 0.5),
    ]
    assert np.flatnonzero(found.mentions("topics").having("bag", every)).tolist() == [3, 4]
    assert words.pattern("on hold").search("ON  hoooold!")


def test_time_is_split_into_a_readable_number_of_periods():
    days = np.datetime64("2026-01-01") + np.arange(100).astype("timedelta64[D]")
    split = groups.by_time(np.append(days, np.datetime64("NaT", "D")), np.ones(101, bool))
    assert (split.period, split.names[0], split.names[-1]) == ("week", "2025-12-29", "(no date)")
    some = groups.by_time(days, np.isin(np.arange(100), [0, 8]))
    assert (some.period, len(some.names)) == ("day", 9)  # a day with no rows keeps its place


def test_the_phrases_command_splits_by_a_column(run):
    from tweetspan.tables.datasets import SAMPLE

    report = json.loads(
        run("phrases", SAMPLE, "--sentiment", "negative", "--by", "topic", "--json").stdout
    )
    assert "on hold" in [p["phrase"] for p in report["negative"]["topics"][:5]]
    assert report["groups"]["delivery"]["negative"]["topics"][0]["phrase"] == "parcel"
    assert sum(group["tweets"]["negative"] for group in report["groups"].values()) == 110
    assert "2026-09-07: " in run("phrases", SAMPLE, "--by", "date", "--top", "1").stdout
