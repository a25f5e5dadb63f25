"""Headers, titles, footers, quotation marks and encodings: read right, or refused."""

import pytest

from tweetspan import TweetspanError, tables
from tweetspan.tables.columns import Choices

A, B, C = "the soup was cold again", "what a very nice view", "my train left on time"


def parse(text, name="a.csv", **choices):
    return tables.parse(
        text if isinstance(text, bytes) else text.encode(), name, Choices(**choices)
    )


@pytest.mark.parametrize(
    ("content", "texts", "told"),
    [
        (f"ref,kind,words\nx,reply,{A}\ny,tweet,yay\nz,reply,{B}", [A, "yay", B], "line 1 as"),
        (f"who,said\nann,{A}\nbo,Review\ncy,{B}", [A, "Review", B], "line 1 as"),
        (f"who,said\nann,{A}\n\nbo,Review\ncy,{B}", [A, "Review", B], "1 blank row"),
        (f"r1,tweet,ok then\nr2,reply,{A}\nr3,reply,{B}", ["ok then", A, B], "no header"),
        (f"Feedback\nwho,text\nann,{A}\nbo,{B}", [A, B], "'Feedback'"),
        (f"Feedback\n\nn,said\n1,{A}\n2,{B}", [A, B], "above the header"),
        (f"Type:,Review\n\nwho,text\nann,{A}", [A], "above the header (line 1)"),
        (f"Weekly,,\nid,who,text\n1,a,{A}\n,,\nTotal: 1 row,,", [A], "below the table (line 5)"),
        (f"id,text\n1,{A}\nMade with Acme", [A], "'Made with Acme'"),
        (f"id,who,text\n1,a,{A}\n2,b,", [A, ""], None),
        (f"text,positive\n{A},0.3\n{B},0.4", [A, B], None),
        (f"text\n{A}\nwell, no\nfine, review, text", [A, "well, no", "fine, review, text"], None),
        ('text\nyes, sir\n"no, ""sir"""\nah, well', ["yes, sir", 'no, "sir"', "ah, well"], None),
        (f"date,text,date\n2026-01-01,{A},2020-01-01", [A], "'date (2)'"),
        (f'id\ttext\n1\t"Fresh" they said\n2\t{A}', ['"Fresh" they said', A], "not quoted"),
        (f'id\ttext\n1\t"oh no\n2\t{A}', ['"oh no', A], "not quoted"),
        ('id\ttext\n1\t"wow"\n2\tso "fun" here', ['"wow"', 'so "fun" here'], "not quoted"),
        (f'id,text\n1,"oh\nwell, no"\n2,{A}', ["oh\nwell, no", A], None),
        (f'id,text\r\n1,"a\r\nb"\r\n2,{A}\r\n', ["a\r\nb", A], None),
        (f"id,text,likes\n1,{A},2\n2,{B}", [A, B], "1 short row"),
        (f'id,text,likes\n1,{A},2\n2,"hm"," not known"', [A, "hm"], None),
    ],
)
def test_rows_are_whole_and_what_was_skipped_is_said(content, texts, told):
    table = parse(content)
    assert table.column("text") == texts
    assert told in " ".join(table.grid.notes) if told else not table.grid.notes


def test_a_first_row_that_is_half_names_and_half_data_is_asked_about():
    with pytest.raises(TweetspanError, match="unclear whether the first row"):
        parse(f"1,Review\n2,{A}\n3,{B}")


def test_header_means_the_first_row():
    content = f"a,b\nid,text\n1,{A}"
    assert parse(content, header=True).grid.header == ["a", "b"]
    assert len(parse(content, header=False)) == 3


def test_a_first_line_is_a_name_only_if_it_is_nothing_else():
    assert len(parse(f"Review, anyone\n{A}\n{B}", "a.txt")) == 3
    titled = parse(f"Review\n{A}", "a.txt")
    assert titled.column("text") == [A] and "'Review'" in titled.grid.notes[0]
    assert len(parse(f"Review\n{A}", "a.txt", header=False)) == 2


def test_quotation_marks_far_apart_are_asked_about():
    content = f'id\ttext\n1\t"{A}\n2\t{B}\n3\t{C}"\n4\tok'
    with pytest.raises(TweetspanError, match="line 2: a quotation mark either"):
        parse(content)
    assert (len(parse(content, quotes=False)), len(parse(content, quotes=True))) == (4, 2)


@pytest.mark.parametrize("other", ["7", "ann"])
def test_a_text_that_spills_into_the_next_column_is_refused(other):
    with pytest.raises(TweetspanError, match="line 3: ' not again' looks like the rest"):
        parse(f"id,text,more\n1,{A},{other}\n2,oh, not again")


def test_damaged_utf8_is_refused_with_its_line_or_read_when_named():
    raw = f"id,text\n1,it’s bad\n2,{A}\n".encode() + b"3,cut \xf0\x9f\n"
    with pytest.raises(TweetspanError, match="line 4: this is damaged UTF-8"):
        parse(raw)
    table = parse(raw, encoding="utf8")
    assert table.column("text") == ["it’s bad", A, "cut \ufffd"] and "line 4" in table.grid.notes[0]


@pytest.mark.parametrize(("text", "encoding"), [("плохо", "cp1251"), ("χάλια", "cp1253")])
def test_another_code_page_must_be_named(text, encoding):
    raw = f"id,text\n1,{text}".encode(encoding)
    with pytest.raises(TweetspanError, match="line 2"):
        parse(raw)
    assert parse(raw, encoding=encoding).column("text") == [text]


def test_the_encoding_is_shown():
    table = parse("text\n“café…” olééééé".encode("cp1252"))
    assert "in Windows-1252; text from" in table.roles(["text"])


@pytest.mark.parametrize("encoding", ["klingon", "base64", "idna", "undefined"])
def test_what_is_no_encoding_is_refused(encoding):
    with pytest.raises(TweetspanError, match="Unknown encoding"):
        parse("text\nhi", encoding=encoding)
