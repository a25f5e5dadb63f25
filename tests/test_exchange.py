"""Labels to and from Label Studio and doccano."""

import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.insights.labelling import LabellingFile
from tweetspan.store import labels
from tweetspan.tables import exchange, posts
from tweetspan.types import Opinion, Post

TEXT = "😡😡 late again, so late"  # the second "late" is at 18, or at 20 in UTF-16 units
LATE = Post(TEXT, "negative", (18, 22))
MIXED = "great crew, awful food"
OPINIONS = (
    Opinion.of(MIXED, (0, 5), "positive", 1.0, None),
    Opinion.of(MIXED, (12, 17), "negative", 1.0, None),
)


def choice(*names):
    return {"from_name": "s", "to_name": "t", "type": "choices", "value": {"choices": names}}


def region(start, end, words, name="Negative"):
    return {
        "type": "labels",
        "value": {"start": start, "end": end, "text": words, "labels": [name]},
    }


def task(text, *results, **more):
    return {"id": 1, "data": {"text": text}, "annotations": [{"result": results, **more}]}


def read(records, **more):
    return exchange.read(json.dumps(records).encode(), "project.json", **more)


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def test_each_tool_gets_offsets_in_its_own_units():
    [written] = json.loads(exchange.to_bytes("label-studio", [LATE]))
    assert [result["value"] for result in written["annotations"][0]["result"]] == [
        {"choices": ["negative"]},
        {"start": 18, "end": 22, "text": "late", "labels": ["negative"]},
    ]
    assert json.loads(exchange.to_bytes("doccano", [LATE])) == {
        "text": TEXT,
        "cats": ["negative"],
        "entities": [[20, 24, "negative"]],
    }


@pytest.mark.parametrize("tool", exchange.TOOLS)
@given(parts=st.lists(st.text('a😡é\n \\n\u2028"', max_size=5), min_size=3, max_size=3))
def test_labels_survive_a_round_trip(tool, parts):
    before, words, after = parts[0], f"😡{parts[1]}x", parts[2]
    written = [
        Post(before + words + after, "positive", (len(before), len(before + words))),
        Post("the bus is at nine", "neutral"),
        Post(MIXED, "negative", (12, 17), OPINIONS),
        Post(MIXED + "!", None, None, OPINIONS),
    ]
    export = exchange.read(exchange.to_bytes(tool, written), "labels")
    assert (export.posts, export.notes) == (written, [])


@pytest.mark.parametrize(
    "record",
    [
        task(TEXT, choice("Negative"), region(18, 22, "late")),
        task(TEXT, region(20, 24, "late")),  # from a script that counts UTF-16 units
        task(TEXT, region(17, 22, " late")),
        {"data": {"Review": TEXT, "by": "me"}, "completions": [{"result": [region(18, 22, None)]}]},
        {
            "text": TEXT,
            "annotation_id": 4,
            "sentiment": "Negative",
            "label": [region(18, 22, "late")["value"]],
        },
        {"id": 1, "text": TEXT, "label": [[20, 24, "NEG"]], "Comments": []},
        {"text": TEXT, "entities": [{"start_offset": 20, "end_offset": 24, "label": "negative"}]},
    ],
)
def test_every_form_that_the_tools_write(record):
    export = read([record])
    assert (export.posts, export.notes) == ([LATE], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_windows_saved_again(encoding):
    written = exchange.to_bytes("label-studio", [LATE]).decode().replace("\n", "\r\n")
    assert exchange.read(written.encode(encoding), "tasks.json").posts == [LATE]


def test_several_regions_are_opinions():
    both = region(0, 5, "great", "Positive"), region(12, 17, "awful")
    assert read([task(MIXED, *both)]).posts == [Post(MIXED, None, None, OPINIONS)]
    chosen = read([task(MIXED, choice("Negative"), *both)])
    assert chosen.posts == [Post(MIXED, "negative", (12, 17), OPINIONS)]


def test_only_peoples_finished_annotations_count_and_the_ground_truth_wins():
    disputed = task("fine", choice("Neutral"), ground_truth=True, updated_at="2026-01-01")
    disputed["annotations"].append({"result": [choice("Positive")], "updated_at": "2026-02-01"})
    guessed = {"data": {"text": "hm"}, "predictions": [{"result": [choice("Positive")]}]}
    export = read([disputed, guessed, task("no", choice("Negative"), was_cancelled=True)])
    assert (export.posts, export.texts) == ([Post("fine", "neutral")], ["fine", "hm", "no"])
    assert "1 text(s) have annotations that differ" in export.notes[0]


def test_all_that_is_left_out_is_told():
    records = [
        task("good", choice("Positive")),
        task("short", region(2, 40, "ort")),
        task("torn", choice("Positive", "Negative")),
        task("rude staff", choice("Complaint")),
        {"data": {"text": "odd"}, "annotations": [{"result": 7}]},
        {"data": {"image": 3}},
        None,
    ]
    export = read(records)
    assert export.posts == [Post("good", "positive")]
    for cause in "offsets", "more than one", "'Complaint'", "2 record(s) with a form", "no field":
        assert cause in " ".join(export.notes)
    named = read(records, meanings={"complaint": "negative"})
    assert named.posts[-1] == Post("rude staff", "negative")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (b"text,sentiment\na,positive\n", "not JSON"),
        (b'[{"data": ', "cut off"),
        (b'[{"text": "a"}, 1]', "not an annotation tool's export"),
        (lines({"text": TEXT, "label": [[1, 4, "negative"]]}), "offsets that do not fit"),
        (lines({"text": TEXT, "label": [[-4, -1, "negative"]]}), "offsets that do not fit"),
    ],
)
def test_other_files_are_refused_in_words(content, message):
    with pytest.raises(TweetspanError, match=message):
        exchange.read(content, "file.json")


def test_the_commands_keep_a_label_that_differs_unless_told(run, home, tmp_path):
    assert "no labels yet" in run("labels", "export", "--out", tmp_path / "a.csv").stderr
    labels.add([labels.Entry.new("labelled", Post("so so", "neutral"))])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("ann.jsonl", lines({"text": TEXT, "label": [[20, 24, "negative"]]}))
        archive.writestr("bob.jsonl", lines({"text": "so so", "label": ["positive"]}))
    (export := tmp_path / "export.zip").write_bytes(packed.getvalue())

    said = run("labels", "import", export).stderr
    assert "1 new label(s) from doccano. Different from the labels here, and not imported" in said
    assert labels.current()["so so"].post.sentiment == "neutral"
    assert "Already here: 1" in run("labels", "import", export, "--overwrite").stderr
    [file] = LabellingFile.every()
    assert file.labelled() == [LATE, Post("so so", "positive")]

    run("labels", "export", "--out", out := tmp_path / "a.xlsx", "--file", "export.jsonl")
    trained_on = posts.of(tables.read(out)).posts
    assert [(p.sentiment, p.span) for p in trained_on] == [
        ("negative", (18, 22)),
        ("positive", None),
    ]
    run("labels", "export", "--out", out := tmp_path / "a.json", "--to", "label-studio")
    assert exchange.read(out.read_bytes(), out.name).posts == file.labelled()
    assert "label-studio, doccano" in run("labels", "export", "--out", out, "--to", "x").stderr
