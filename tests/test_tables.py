import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetspan import TweetspanError
from tweetspan.files import labelled, tables

ROWS = [
    ["0007", "crème brûlée for £4; it’s divine", "positive"],
    ["1850000000000000001", "NA", "neutral"],
    ["3", 'he said "later",\nthen left', "negative"],
    ["4", "  =SUM(A1) null ", "neutral"],
]


def saved(header=("id", "text", "sentiment"), rows=ROWS, **dialect):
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
        saved(lineterminator="\n").replace("\n", "\r\n").encode(),
        saved(
            ("Tweet ID", " Full Text ", "SENTIMENT"), [[*row[:2], row[2].upper()] for row in ROWS]
        ).encode(),
        ("Report:,Mentions\n\n" + saved() + ",,\n\n").encode(),
    ],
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
        st.text(st.characters(codec="utf-8", exclude_characters="\0\r")), min_size=1, max_size=5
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
        (b"PK\x03\x04\0\0\x81\x8d", "not a text file"),
        (b"a,b\n1,2\n", "column named 'text'"),
        (b'id,text\n1,fine\n2,"cut of', "line 3: a quotation mark"),
        (b"id,text\n1,well, no\n", "line 2: 3 cells under 2"),
        (b"id,text\n1,two\nlines\n", "line 3: 1 cells under 2"),
        (b"text,Text\na,b\n", "two columns"),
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
