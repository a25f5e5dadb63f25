"""Opinions in a user's file: as they are stored, written and shown."""

import json

import numpy as np
import pytest

from tweetspan import TweetspanError, tables
from tweetspan.insights import markup
from tweetspan.insights.extraction import Spans, StoredOpinion
from tweetspan.insights.output import Output
from tweetspan.store import weights
from tweetspan.tables import exports

TEXTS = ["-ugh, great food &amp; <b>awful</b> wait", "is it open?", " "]


def answered():
    spans = Spans.waiting(3)
    spans.status[:], spans.end[:2] = [0, 0, 1], [4, 11]
    found = (0, 4, 0, 9000, 0, 0), (6, 11, 2, 8000, 12, 16), (26, 31, 0, 7000, 36, 40)
    spans.opinions[:2] = tuple(map(StoredOpinion._make, found)), ()
    return spans


def written(kind, per_opinion):
    lines = "\n".join(json.dumps({"text": text}) for text in TEXTS)
    output = Output(tables.parse(lines.encode(), "a.jsonl"), per_opinion)
    raw = exports.to_bytes(kind, output.header(), output.rows(answered()))
    table = tables.parse(raw, f"a.{kind}")
    return {name: table.cells(index) for index, name in enumerate(table.grid.header)}


@pytest.mark.parametrize("kind", exports.WRITERS)
def test_the_list_of_opinions_is_true_of_the_file_as_written(kind):
    cells = written(kind, per_opinion=False)
    text, found = cells["text"][0], json.loads(cells["span_opinions"][0])
    assert [text[o["start"] : o["end"]] for o in found] == ["-ugh", "great", "awful"]
    assert [text[o["target_start"] : o["target_end"]] for o in found[1:]] == ["food", "wait"]
    assert found[0]["target"] is None and cells["span_opinions"][1:] == ["[]", ""]
    assert cells["span_opinions_summary"][0].endswith("great (positive); wait: awful (negative)")


@pytest.mark.parametrize("kind", exports.WRITERS)
def test_a_row_for_each_opinion_loses_no_row(kind):
    cells = written(kind, per_opinion=True)
    assert cells["span_row"] == ["1", "1", "1", "2", "3"]
    assert cells["span_opinion_target"] == ["", "food", "wait", "", ""]
    for row in range(3):
        start, end = (int(cells[f"span_opinion_{edge}"][row]) for edge in ("start", "end"))
        assert cells["text"][row][start:end] == cells["span_opinion_text"][row]


def test_stored_spans_open_in_every_format(tmp_path):
    spans, path = answered(), tmp_path / "spans"
    spans.save(path)
    assert Spans.load(path).opinions == spans.opinions
    fields = np.array(spans.fields(), np.int16)
    for old in {"spans": fields[:5]}, {"spans": fields, "format": np.array(2)}:
        weights.save(path, old)
        loaded = Spans.load(path)
        assert np.array_equal(loaded.fields(), fields) and loaded.opinions == [None] * 3
    weights.save(path, {"spans": fields, "format": np.array(4)})
    with pytest.raises(TweetspanError, match="newer tweetspan"):
        Spans.load(path)


def test_marked_text_stays_text():
    shown = markup.quoted(TEXTS[0], answered(), 0, 100)
    assert '<b>food</b> &amp; &lt;b&gt;<mark class="ts-negative"' in shown
    assert shown.count("<mark") == 3
