"""Stored files keep the rows that their stored results refer to."""

import json

import pytest

from tweetspan.jobs.job import Job
from tweetspan.jobs.tasks import TASK, Extract
from tweetspan.store import hashes
from tweetspan.tables import datasets, kept, labelled
from tweetspan.tables.columns import Choices

OLD_CHOICES = {"columns": {"text": "text", "id": ""}, "header": None, "sheet": None, "labels": {}}


@pytest.mark.parametrize(
    ("name", "content", "then"),
    [
        ("a.jsonl", b'{"limit": {"track": 1}}\n{"id_str": "1", "text": "hi"}', ["", "hi"]),
        ("a.csv", b'id,text\r\n1,"a\r\nb"\r\n', ["a\nb"]),
        ("a.tsv", b'id\ttext\n1\t"a\n2\tb"\n', ["a\n2\tb"]),
        ("a.csv", b"id,text\n1,it\xe2\x80\x99s\n2,\xe9\n", ["itâ€™s", "é"]),
    ],
)
def test_a_job_in_format_1_has_the_rows_that_it_had(home, name, content, then):
    fields = {"name": name, "content": "c", "choices": OLD_CHOICES, "model": "fast", "weights": "w"}
    (folder := home / "jobs" / f"extract-{hashes.of_values(fields)[:8]}").mkdir(parents=True)
    (folder / "input").write_bytes(content)
    (folder / TASK).write_text(json.dumps({"format": 1, "device": "auto"} | fields))
    assert Extract.of(Job(folder)).table().column("text") == then
    assert Extract(**fields).job.folder != folder  # so a new upload never meets the old spans


def test_a_set_kept_without_a_record_is_read_as_it_was(home):
    (path := home / "data/sets/old-12345678").parent.mkdir(parents=True)
    path.write_bytes(b'text,span_text,sentiment\r\n"so\r\nbad",bad,negative\r\n')
    [tweet] = labelled.read(datasets.path_of(path.name)).tweets
    assert (tweet.text, tweet.span) == ("so\nbad", (3, 6))


def test_a_set_is_kept_with_its_choices(home):
    content = b"text,a,b,sentiment\nso bad,so,bad,negative\n"
    first, second, again = (
        datasets.keep(content, "x.csv", Choices(columns={"span": name})) for name in "aba"
    )
    spans = [labelled.read(datasets.path_of(name)).tweets[0].span for name in (first, second)]
    assert spans == [(0, 2), (3, 6)] and again == first
    for name in first, second:
        kept.remove(datasets.path_of(name))
    assert not list((home / "data/sets").iterdir())
