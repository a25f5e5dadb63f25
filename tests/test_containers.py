"""Zips, folders, several files and standard input, and the limits on all of them."""

import gzip
import io
import json
import subprocess
import sys
import time
import zipfile

import pytest

from tweetspan import TweetspanError, tables
from tweetspan.spans import pieces
from tweetspan.tables import datasets, exports
from tweetspan.tables.columns import Choices


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_zip_with_one_table():
    raw = zipped({"README.txt": "Hello", "d/a.csv": "text\nhi", "__MACOSX/d/._a.csv": "\0"})
    table = tables.parse(raw, "a.zip")
    assert table.column("text") == ["hi"] and "passed over 'README.txt'" in table.grid.notes[0]


def test_a_zip_with_several_asks_which():
    raw = zipped({"a.csv": "text\nhi", "b.csv": "text\nho"})
    with pytest.raises(TweetspanError, match=r"several tables: 'a\.csv', 'b\.csv'"):
        tables.parse(raw, "a.zip")
    assert tables.parse(raw, "a.zip", Choices(sheet="b.csv")).column("text") == ["ho"]
    assert tables.parse(raw, "a.zip", Choices(sheet="all")).column("text") == ["hi", "ho"]


def test_kaggles_zip_gives_its_training_set(home, train_csv):
    raw = zipped({"test.csv": "text\nhi", "train.csv": train_csv.read_bytes()})
    assert len(datasets.remember(raw, "competition.zip").tweets) == 240


def test_an_archive_has_its_long_posts_whole_zipped_or_not(tmp_path):
    long = "Rain & wind all the way up the hill, " * 9 + "but the view was glorious"
    cut = f"@bo {long[:270]}… https://t.co/abc".replace("&", "&amp;")
    parts = {
        "tweets": [{"tweet": {"id_str": "5", "full_text": cut}}],
        "tweets-part1": [{"tweet": {"id_str": "6", "full_text": "hm…"}}],
        "note-tweet": [{"noteTweet": {"noteTweetId": "4", "core": {"text": long}}}],
        "like": [{"like": {"tweetId": "9", "fullText": "not mine"}}],
    }
    raw = zipped(
        {f"data/{k}.js": f"window.YTD.x.part0 = {json.dumps(v)}" for k, v in parts.items()}
    )
    zipfile.ZipFile(io.BytesIO(raw)).extractall(tmp_path)
    for table in tables.parse(raw, "a.zip"), tables.read(tmp_path):
        assert sorted(table.column("text")) == [f"@bo {long}", "hm…"]
    assert "seem cut off" in tables.read(tmp_path / "data/tweets.js").grid.notes[0]


def test_several_files_are_one_table(run, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.csv").write_text("ID,Tweet,likes\n1,so good,3\n")
    (folder / "b.jsonl").write_text('{"text": "so bad", "id": "2", "sentiment": "glum"}')
    for source in folder, sorted(folder.iterdir()):
        table = tables.read(source)
        assert (table.column("text"), table.column("id")) == (["so good", "so bad"], ["1", "2"])
        with pytest.raises(TweetspanError, match=r"b\.jsonl, line 1|b\.jsonl, record 1"):
            table.questions()
    assert "part of the input" in run("extract", folder, "--out", folder / "out.csv").stderr
    (folder / "c.csv").write_text("a,b\n1,2\n")
    with pytest.raises(TweetspanError, match=r"c\.csv needs a column named 'text'"):
        tables.read(folder)


@pytest.mark.parametrize("raw", [b"who,text\nann,so good\n", gzip.compress(b"so good\n")], ids=len)
def test_standard_input(run, tmp_path, monkeypatch, raw):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw)))
    assert (
        "standard input: 1 rows" in run("extract", "-", "--out", out := tmp_path / "a.csv").stderr
    )
    assert tables.read(out).column("text") == ["so good"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}, "Save its table as xlsx"),
        ({"a.png": ""}, "holds no file that ends in"),
        ({"a.csv": "text\n" + "a" * (2 << 20)}, "limit of 1 MB"),
        ({f"{n}.csv.gz": gzip.compress(b"text\n" + b"a" * 600_000) for n in "ab"}, "limit of 1 MB"),
    ],
    ids=["ods", "no table", "large", "large together"],
)
def test_zips_that_are_refused(files, message):
    with pytest.raises(TweetspanError, match=message):
        tables.parse(zipped(files), "a.zip", Choices(sheet="all"), 1 << 20)


def test_time_does_not_grow_faster_than_the_input():
    started = time.process_time()
    wide = tables.parse(("text" + "," * 10_000 + "z\nhi" + "," * 10_000).encode(), "a.csv")
    assert len(json.loads(exports.to_bytes("jsonl", wide.grid.header, wide.grid.rows))) == 10_001
    keyed = [{"text": "hi", "by": {f"k{n}": {"n": 1}}} for n in range(10_000)]
    assert tables.parse(json.dumps(keyed).encode(), "a.json").grid.header == ["text", "by"]
    with pytest.raises(TweetspanError, match="nearly all blank"):
        tables.parse(json.dumps([{f"k{n}": 1} for n in range(10_000)]).encode(), "a.json")
    assert time.process_time() - started < 5


def test_a_run_of_flags_is_split_quickly_into_flags():
    pieces.split("🇳🇿")
    started = time.process_time()
    assert pieces.split("🇳🇿" * 12_500).ends.tolist() == list(range(2, 25_001, 2))
    assert time.process_time() - started < 0.5


@pytest.mark.parametrize("depth", [900, 200_000])
def test_deep_json_is_refused(depth):
    with pytest.raises(TweetspanError, match="nested over 100 levels"):
        tables.parse(('{"text":' * depth + '"hi"' + "}" * depth).encode(), "a.json")


@pytest.mark.parametrize("size", [2_000, 30_000])
def test_a_write_that_fails_gives_one_line_and_leaves_nothing(tmp_path, size):
    """A limit on file size fails a write as a full disk does: while packing, or among the rows."""
    pytest.importorskip("resource")
    script = f"""
import gc, pathlib, resource, tempfile, xlsxwriter
from tweetspan.tables import exports
tempfile.tempdir = "."
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))
try:
    exports.write(pathlib.Path("a.xlsx"), ["text"], [["hello"]] * ({size} // 10 - 199))
except exports.TweetspanError as error:
    print(error)
gc.collect()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.startswith(b"Could not write a.xlsx") and done.stderr == b""
    assert not list(tmp_path.iterdir())


def test_too_little_memory_gives_one_line(run, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "read", lambda *_: bytearray(1 << 60))
    result = run("extract", "a.csv", "--out", tmp_path / "b.csv")
    assert result.returncode == 1 and "not enough memory" in result.stderr
