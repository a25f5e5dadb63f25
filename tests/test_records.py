"""JSON, and the platforms' own formats."""

import json

import pandas as pd
import pytest

from tweetspan import TweetspanError, tables
from tweetspan.tables.columns import Choices

A, B = "the soup was cold again", "what a very nice view"
LONG = "We queued for the tram in the rain, " * 9 + "and the driver was a delight"


def parse(*values, **choices):
    return tables.parse("\n".join(map(json.dumps, values)).encode(), "a.json", Choices(**choices))


def reddit(*children):
    return {"kind": "Listing", "data": {"children": list(children)}}


@pytest.mark.parametrize(
    "values",
    [
        [{"message": "all went very well", "result": {"rows": [{"text": A}, {"text": B}]}}],
        [{"message": "ok", "items": [{"body": A}]}, {"message": "ok", "items": [{"body": B}]}],
        [[{"said": A, "replies": [{"text": "so true"}]}, {"said": B, "replies": []}]],
        [{"said": A, "photos": [{"url": "x"}]}, {"said": B, "photos": [{"url": "y"}]}],
        [[{"content": {"value": A}, "tags": ["a b c d"]}, {"content": {"value": B}}]],
        [{"data": [{"text": A}, {"text": B}], "errors": [{"code": 3}]}],
        [{"ok": True, "texts": [A, B]}],
        [[["id", "text"], [1, A], [2, B]]],
        [[A, B]],
        [[{"text": A}], [{"text": B}]],
        [{"k1": {"text": A}, "k2": {"text": B}}],
        [[{"content": f"<p>{A}</p>", "account": {}}, {"content": "", "reblog": {"content": B}}]],
        [
            {
                "orderedItems": [
                    {"object": {"type": "Note", "content": f"<p>{A}</p>"}},
                    {"type": "Announce", "object": "https://example.org/1"},
                    {"object": {"type": "Note", "content": f"<p><b>{B}</b></p>"}},
                ]
            }
        ],
        [
            [
                reddit({"kind": "t3", "data": {"title": A, "selftext": ""}}),
                reddit({"kind": "t1", "data": {"body": B}}, {"kind": "more", "data": {}}),
            ]
        ],
        [
            reddit(
                {
                    "kind": "t1",
                    "data": {"body": A, "replies": reddit({"kind": "t1", "data": {"body": B}})},
                }
            )
        ],
        [{"id_str": "1", "text": A}, {"limit": {"track": 3}}, {"id_str": "2", "full_text": B}],
        [{"data": {"id": "1", "text": text}, "matching_rules": []} for text in (A, B)],
    ],
)
def test_the_records_are_found(values):
    assert parse(*values).column("text") == [A, B]


@pytest.mark.parametrize("orient", ["split", "records", "index", "columns", "values", "table"])
def test_every_form_that_pandas_writes(orient):
    raw = pd.DataFrame({"n": [1, 2], "text": [A, B]}).to_json(orient=orient).encode()
    assert tables.parse(raw, "a.json").column("text") == [A, B]


def test_nested_fields_are_dotted_columns():
    post = {"record": {"text": A, "createdAt": "2026-01-02"}, "author": {"id": "7", "bio": B}}
    feed = {"feed": [{"post": post, "reply": {"parent": {"record": {"text": B}}}}]}
    table = parse(feed)
    assert (table.column("text"), table.find("date"), table.find("id")) == (
        [A],
        ["2026-01-02"],
        None,
    )
    assert parse(feed, columns={"text": "record.text"}).column("text") == [A]
    assert parse(feed, columns={"text": "parent.record.text"}).column("text") == [B]


def test_choosing_the_column_that_was_found_gives_the_same_rows():
    wrapper = {"message": "success", "items": [{"message": A}, {"message": B}]}
    assert parse(wrapper, columns={"text": "message"}).column("text") == [A, B]


def test_several_lists_are_asked_about():
    both = {"posts": [{"text": A}], "comments": [{"text": B}]}
    with pytest.raises(TweetspanError, match="several lists of records: 'posts', 'comments'"):
        parse(both)
    assert parse(both, sheet="comments").column("text") == [B]


def test_mastodons_html_becomes_text():
    status = {"account": {}, "content": "<p>it&#39;s<br>bad</p><p>&lt;b&gt; <a>#x</a></p>"}
    assert parse([status]).column("text") == ["it's\nbad\n\n<b> #x"]


CUT, REFERENCE = f"RT @ann: {LONG[:130]}…", {"type": "retweeted", "id": "1"}


@pytest.mark.parametrize(
    "record",
    [
        {"id_str": "2", "text": CUT, "retweeted_status": {"extended_tweet": {"full_text": LONG}}},
        {"id": "2", "text": CUT, "referenced_tweets": [REFERENCE | {"text": LONG}]},
        {
            "data": [{"id": "2", "text": CUT, "referenced_tweets": [REFERENCE]}],
            "includes": {"tweets": [{"id": "1", "text": "…", "note_tweet": {"text": LONG}}]},
        },
    ],
)
def test_a_retweet_is_whole(record):
    assert parse(record).column("text") == [f"RT @ann: {LONG}"]


def test_a_retweet_that_stays_cut_is_pointed_out_and_a_quote_is_left_alone():
    quote = {"id": "3", "text": A, "referenced_tweets": [{"type": "quoted", "text": B}]}
    table = parse({"id": "2", "text": CUT, "referenced_tweets": [REFERENCE]}, quote)
    assert table.column("text") == [CUT, A] and "1 post(s) seem cut off" in table.grid.notes[0]


def test_twarcs_csv_has_its_line_breaks_back_and_other_files_keep_their_backslashes():
    for name, text in ("__twarc.version", "hi\nnice & hot"), ("v", r"hi\nnice &amp; hot"):
        raw = f"id,text,{name}\n1,hi\\nnice &amp; hot,2".encode()
        assert tables.parse(raw, "a.csv").column("text") == [text]
