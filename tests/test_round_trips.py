"""Random tables in every format, with hostile cells and values that read like column names."""

import csv
import gzip
import io
import json
import random
import zipfile

import pytest

from tweetspan import TweetspanError, tables
from tweetspan.tables import exports

PARTS = [
    *("text", "tweet", "Review", "id", "sentiment", "date", "Feedback", "positive", "NA", "null"),
    *('"', '""', ",", ", ", ";", "\t", "|", "\n", "\r\n", " ", "\\n", "=1+1", "@ann", "&amp;"),
    *("{", "[", "0012", "2026-01-02", "café", "’", "😀", "\u2028", "sep=;", "<p>", "_x000D_"),
    *("the soup was cold again", "what a very nice view", "we left on time today"),
]
TABLES = 200


def make_table(rng):
    def cell():
        return "".join(rng.choices(PARTS, k=rng.choice([1, 1, 2, 4]))).strip() or "x"

    makers = {
        rng.choice(["text", "Tweet", "Review", "said"]): cell,
        rng.choice(["id", "n"]): lambda: str(rng.randrange(10**6)),
        "kind": lambda: rng.choice(["tweet", "review", "comment", "text"]),
        "extra": cell,
    }
    text, *others = makers
    header = [text, *rng.sample(others, rng.randint(0, 3))]
    rng.shuffle(header)
    return header, [[makers[name]() for name in header] for _ in range(rng.randint(1, 7))]


def delimited(separator, encoding="utf-8", **dialect):
    def write(header, rows):
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=separator, **dialect).writerows([header, *rows])
        return buffer.getvalue().encode(encoding)

    return write


def unquoted(header, rows):
    """Such a writer has no way to keep a tab or a line break. Nor can any reader tell whether the
    marks around a whole cell are part of it."""
    for row in rows:
        row[:] = [" ".join(cell.split()) for cell in row]
        row[:] = [f"{cell}." if cell.endswith('"') else cell for cell in row]
    return "".join("\t".join(row) + "\n" for row in [header, *rows]).encode()


def records(header, rows):
    return [dict(zip(header, row, strict=True)) for row in rows]


def zipped(header, rows):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", delimited(",")(header, rows))
    return buffer.getvalue()


WRITERS = {
    "a.csv": delimited(","),
    "quoted.csv": delimited(",", "utf-8-sig", quoting=csv.QUOTE_ALL),
    "semicolons.csv": delimited(";"),
    "bars.csv": delimited("|"),
    "utf16.tsv": delimited("\t", "utf-16"),
    "unquoted.tsv": unquoted,
    "a.csv.gz": lambda *table: gzip.compress(delimited(",")(*table)),
    "a.zip": zipped,
    "a.xlsx": lambda *table: exports.to_bytes("xlsx", *table),
    "a.parquet": lambda *table: exports.to_bytes("parquet", *table),
    "a.jsonl": lambda *table: exports.to_bytes("jsonl", *table),
    "list.json": lambda *table: json.dumps(records(*table)).encode(),
    "wrapped.json": lambda *table: json.dumps({"n": 1, "rows": records(*table)}).encode(),
    "split.json": lambda header, rows: json.dumps({"columns": header, "data": rows}).encode(),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_comes_back_whole_or_is_refused(name):
    count, refused = TABLES // 5 if name.endswith("xlsx") else TABLES, 0
    for seed in range(count):
        header, rows = make_table(random.Random(f"{name} {seed}"))
        raw = WRITERS[name](header, rows)
        try:
            grid = tables.parse(raw, name).grid
        except TweetspanError:
            refused += 1
            continue
        assert (grid.header, grid.rows) == (header, rows), f"seed {seed}"
    assert refused < count / 10
