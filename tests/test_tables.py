import csv
import gzip
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetspan import TweetspanError, tables
from tweetspan.tables import columns, dates, exports, labelled
from tweetspan.tables.columns import Choices, parse_labels
from tweetspan.tables.formats import grid

ROWS = [
    ["0007", "crème brûlée for £4; it’s divine", "positive"],
    ["1850000000000000001", "NA", "neutral"],
    ["3", 'he said "later",\nthen left', "negative"],
    ["4", "  =SUM(A1) null ", "neutral"],
]


HEADER = ["id", "text", "sentiment"]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def saved(header=HEADER, rows=ROWS, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header, *rows])
    return buffer.getvalue()


def read(tmp_path, content):
    (path := tmp_path / "tweets.csv").write_bytes(content)
    return tables.read(path)


@pytest.mark.parametrize(
    "content",
    [
        saved().encode(),
        saved().encode("utf-8-sig"),
        saved(delimiter=";").encode("cp1252"),
        saved(delimiter="\t").encode("utf-16"),
        saved(lineterminator="\r").encode(),
        saved(
            ("Tweet ID", " Full Text ", "SENTIMENT"), [[*row[:2], row[2].upper()] for row in ROWS]
        ).encode(),
        ("sep=;\n" + saved(delimiter=";")).encode(),
        saved(("id", "what they said", "mood")).encode(),
        gzip.compress(saved().encode()),
        json.dumps(RECORDS, indent=1).encode("utf-8-sig"),
        json.dumps({"reviews": RECORDS, "page": 1}).encode(),
        json.dumps(
            {key: {str(n): r[key] for n, r in enumerate(RECORDS)} for key in HEADER}
        ).encode(),
        *(exports.to_bytes(kind, HEADER, ROWS) for kind in ("xlsx", "parquet", "jsonl")),
        exports.to_bytes("xlsx", ["Mentions"], [[], HEADER, *ROWS]),
        ("Report:,Mentions\n\n" + saved() + ",,\n\n").encode(),
    ],
    ids=lambda _: "file",  # a workbook holds the time, so its length differs between workers
)
def test_files_as_people_save_them(tmp_path, content):
    table = read(tmp_path, content)
    assert [[i, *q] for i, q in zip(table.column("id"), table.questions(), strict=True)] == ROWS


def test_mojibake_in_utf8_is_not_decoded_again(tmp_path):
    assert read(tmp_path, "text\nitï¿½s fine\n".encode()).column("text") == ["itï¿½s fine"]


def test_only_a_padded_header_makes_leading_spaces_padding(tmp_path):
    assert read(tmp_path, b'id, text\n1, "well, no"\n').column("text") == ["well, no"]
    assert read(tmp_path, b"id,text\n1, well\n").column("text") == [" well"]


def test_one_column_is_not_split(tmp_path):
    assert read(tmp_path, b"text\nfine; really\na|b\n").column("text") == ["fine; really", "a|b"]


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1, max_size=5
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_comes_back(tmp_path_factory, cells, separator):
    content = saved(("id", "text"), list(enumerate(cells)), delimiter=separator).encode()
    assert read(tmp_path_factory.getbasetemp(), content).column("text") == cells


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"id,text\n", "no rows"),
        (b"\x89PNG\0\0\x81\x8d", "not text"),
        (b"PK\x03\x04\0\0\x81\x8d", "cut-off xlsx"),
        (b"PAR1\0\0\x81\x8d", "cut-off Parquet"),
        (gzip.compress(b"text\nhello\n")[:-6], "cut-off gzip"),
        (b'{"text": "a"}\n{"text": "b', "line 2: this is not valid JSON"),
        (b"what a lovely day\nso sad\n", "unclear whether the first row"),
        (b"id,message,body\n1,hi,there\n", "has text in 'message', 'body'"),
        (b"a,b\n1,2\n", "column named 'text'"),
        (b'id,text\n1,fine\n2,"cut of', "line 3: a quotation mark"),
        (b"id,text\n1,well, no\n", "line 2: 3 cells under 2"),
        (b"id,text\n1,two\nlines\n2,fine\n", "line 3: 1 cells under 2"),
        (b"text,Text\na,b\n", "has text in 'text', 'Text'"),
        (b"text,sentiment\nhi,5\n", "line 2: Unknown sentiment '5'"),
        (b"text\n" + b"a" * 25_001, "line 2: This text has 25,001"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(TweetspanError, match=message):
        read(tmp_path, content).questions()


def test_bad_labels_are_counted_by_cause(tmp_path):
    rows = ["1,no I know,no,negative", "1,no I know,no,negative", "2,,,neutral", "3,hi,bye,neutral"]
    rows += ["4,hi,hi,glad", "5,hi,,neutral", "6,I know no joy,no,negative"]
    (path := tmp_path / "labels.csv").write_text(
        "\n".join(["textID,text,selected_text,sentiment", *rows])
    )
    result = labelled.read(path)
    assert [tweet.span for tweet in result.tweets] == [(0, 2), (7, 9)]
    assert list(result.skipped.values()) == [[3], [4], [5], [6], [7]]
    assert "1 row(s) with a selected_text that is not in its text (line 5)" in result.notes()[2]


def test_a_file_with_no_header_keeps_its_first_row():
    table = tables.parse(saved(ROWS[0], ROWS[1:]).encode(), "a.csv")
    assert table.questions() == [(text, sentiment) for _, text, sentiment in ROWS]
    rows = [
        [label, "07", "Mon Apr 06 22:19:45 PDT 2009", "NO_QUERY", "me", "hi"] for label in "024"
    ]
    table = tables.parse(saved(rows[0], rows[1:]).encode(), "a.csv")
    assert (table.labels(), table.column("id")) == (["negative", "neutral", "positive"], ["07"] * 3)


def test_a_cell_that_reads_like_a_column_name_is_no_header():
    content = b"n,kind,words\n1,review,the soup was cold again\n2,tweet,what a very nice view\n"
    assert len(tables.parse(content, "a.csv").column("text")) == 2


def test_plain_lines_are_never_split():
    lines = ['well, "no', "", "a;b, text, c", "NA"]
    assert tables.parse("\r\n".join([*lines, "", ""]).encode(), "a.txt").column("text") == lines
    assert tables.parse(saved(delimiter="\t").encode("utf-16"), "a.txt").column("id")[0] == "0007"


def test_x_exports_give_whole_unescaped_texts():
    long = {"id": "2", "text": "tea &amp;…", "note_tweet": {"text": "tea &amp; cake &lt;3"}}
    pages = [{"data": [{"id": "1", "text": "a &gt; b"}, long], "meta": {}}, {"meta": {}}]
    table = tables.parse("\n".join(map(json.dumps, pages)).encode(), "a.jsonl")
    assert table.column("text") == ["a > b", "tea & cake <3"]
    archive = [{"tweet": {"id_str": "012", "id": 12, "full_text": "&amp;amp; half \ud83d"}}]
    table = tables.parse(f"window.YTD.tweets.part0 = {json.dumps(archive)}".encode(), "tweets.js")
    assert (table.column("id"), table.column("text")) == (["012"], ["&amp; half \ud83d"])
    assert tables.parse(b'{"text": "&amp;"}', "a.json").column("text") == ["&amp;"]  # not from X


def test_a_workbook_of_several_tables_asks_which():
    book = openpyxl.Workbook()
    book.active.append(["About this report"])
    for month in "May", "June":
        sheet = book.create_sheet(month)
        sheet.append(["text"])
        sheet.append([month])
    book.save(buffer := io.BytesIO())
    with pytest.raises(TweetspanError, match="several sheets: 'May', 'June'"):
        tables.parse(buffer.getvalue(), "a.xlsx")
    assert tables.parse(buffer.getvalue(), "a.xlsx", Choices(sheet="June")).column("text") == [
        "June"
    ]


def test_sentiments_are_read_however_they_are_typed():
    table = tables.parse("text,sentiment\na,Neg.\nb,ｐｏｓｉｔｉｖｅ\nc,not neg".encode(), "a.csv")
    assert table.labels() == ["negative", "positive", "unknown"]


def test_stars_are_mapped_however_they_are_typed():
    choices = Choices(columns={"sentiment": "STARS"}, labels=parse_labels("stars"))
    table = tables.parse(b"text,stars\na,1\nb,3.0\nc, 5\nd,\ne,9\n", "a.csv", choices)
    assert table.labels() == ["negative", "neutral", "positive", None, "unknown"]


@pytest.mark.parametrize("kind", ["gz", "xlsx", "parquet"])
def test_the_limit_counts_unpacked_size(kind):
    rows = [["a" * 30_000]] * 100
    raw = (
        gzip.compress(saved(["text"], rows).encode())
        if kind == "gz"
        else exports.to_bytes(kind, ["text"], rows)
    )
    assert len(raw) < 1 << 20
    with pytest.raises(TweetspanError, match="over the limit of 1 MB"):
        tables.parse(raw, f"a.{kind}", limit=1 << 20)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(grid, "MAX_ROWS", 3)
    with pytest.raises(TweetspanError, match="limit of 3 rows"):
        tables.parse(saved().encode(), "a.csv")


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-01-25", "2026-01-25T23:10:00.000Z", "2026-01-25 23:10:00 -0800", "2026/01/25"),
        *("Sun Jan 25 23:10:00 +0000 2026", "Sun Jan 25 23:10:00 PDT 2026", "25 January 2026"),
        *("Jan 25, 2026 at 11:10 PM", "25/01/2026 23:10", "1/25/26", "25.01.2026", "25-Jan-26"),
        *("20260125", "46047", "1769382600", "1769382600000"),
    ],
)
def test_date_spellings(cell):
    assert list(map(str, dates.days([cell, "", "soon"]))) == ["2026-01-25", "NaT", "NaT"]


def test_dates_that_read_two_ways_are_settled_by_the_column_or_the_user():
    assert str(dates.days(["01/02/2026", "13/02/2026"])[0]) == "2026-02-01"
    assert str(dates.days(["01/02/2026"], day_first=False)[0]) == "2026-01-02"
    assert str(dates.days(["2026-01-02"], day_first=True)[0]) == "2026-01-02"
    with pytest.raises(TweetspanError, match="01/02/2026 could have its day or its month first"):
        dates.days(["01/02/2026", "03/02/2026"])


def test_a_column_has_one_role(run, tmp_path):
    rows = [[f"a{i}", f"such a very bad day {i}", "negative"] for i in range(9)]
    exports.write(path := tmp_path / "a.csv", ["textID", "selected_text", "sentiment"], rows)
    result = run("evaluate", path)
    assert result.returncode == 1 and "needs a column named 'text'" in result.stderr

    chosen = tables.read(path, Choices(columns={"text": "selected_text"}))
    assert (chosen.role("text"), chosen.role("span")) == (1, None)
    twice = tables.read(path, Choices(columns={"text": "sentiment", "sentiment": "Sentiment"}))
    with pytest.raises(TweetspanError, match="both the text and the sentiment"):
        twice.roles(["text"])


def test_a_text_column_of_any_name_is_found_beside_the_spans():
    rows = "".join(f"oh such a very bad day {i},a very bad day {i},negative\n" for i in range(9))
    table = tables.parse(f"post,selected_text,sentiment\n{rows}".encode(), "a.csv")
    assert (table.role("text"), table.role("span")) == (0, 1)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        *(
            (values, None)
            for values in ("0 1", "0 2", "1 2", "1 2 3", "0 1 2", "-1 0", "4", "1 5 9")
        ),
        ("1 2 5", "stars"),
        ("0 4", "sentiment140"),
        ("-1 1", "sign"),
    ],
)
def test_labels_are_guessed_only_from_both_ends_of_a_scale(values, scale):
    assert columns.settled_labels(values.split()) == (parse_labels(scale) if scale else {})
