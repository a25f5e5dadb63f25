"""Write the files that the shipped models train on, from the written corpus and public data.

python scripts/prepare.py DATA

It adds extra.jsonl, extra_sample.jsonl, written_heldout.jsonl and texts.csv.gz to DATA.
"""

import gzip
import json
import random
import re
import sys
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import pandas as pd
import templates

from tweetspan.tables import corpus
from tweetspan.tables.corpus import Row

REPORTING = "valid.csv", "tweeteval_sentiment_val.csv", "reddit_valid.csv", "airline.csv"
SAMPLED = {"semeval": 0.42, "goemotions": 0.28, "stars": 0.4}  # to train in an hour on one core
JOINED, JOINS = 0.45, (" ", ". ", "... ", ", ", " - ")  # the share of written posts, and what by
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def recombined(batch: list[Row], rng: random.Random) -> Iterator[str]:
    """New texts for the teacher to label: posts' sentences, halves and pairs of those."""
    texts = [row["text"] for row in batch]
    clauses = [part for text in texts for part in re.split(r"(?<=[.!?,])\s+| (?=but |and )", text)]
    clauses = [clause for clause in clauses if len(clause.split()) > 1]
    for text in texts:
        yield from SENTENCE_END.split(text)
        yield f"{text} {rng.choice(clauses)}"
        yield f"{rng.choice(clauses)} {text}"
        yield " ".join(rng.sample(clauses, 2))
        yield " ".join(rng.sample(clauses, 3))
        yield " ".join(word for word in text.lower().split() if rng.random() > 0.15)


def in_context(row: Row, neutral: list[str], rng: random.Random) -> Row:
    """A written post beside the start of a real, neutral one.

    Public data often calls a grievance neutral, so a model would learn to do so for any text in a
    real person's style.
    """
    other = " ".join(rng.choice(neutral).split()[: rng.randint(3, 10)])
    before = f"{other}{rng.choice(JOINS)}" if rng.random() < 0.6 else ""
    text = before + row["text"] if before else f"{row['text']} {other}"

    def moved(span: list[int] | None) -> list[int] | None:
        return span and [at + len(before) for at in span]

    opinions = [o | {name: moved(o[name]) for name in ("span", "target")} for o in row["opinions"]]
    span = text if row["sentiment"] == "neutral" else row["selected_text"]
    return row | {"text": text, "selected_text": span, "opinions": opinions, "source": "joined"}


def json_lines(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def key(text: str) -> str:
    """Copies differ in their handles, links, case and spacing."""
    return re.sub(r"@\w+|http\S+|\W", "", text.lower())


def main(data: Path) -> None:
    def table(name: str) -> pd.DataFrame:
        return pd.read_csv(data / name, keep_default_na=False)

    rng, batches = random.Random(0), corpus.batches("train")
    heldout = [row for batch in corpus.batches("heldout") for row in batch]
    reported = heldout + json_lines(data / "opinions_valid.jsonl.gz")
    barred = {key(text) for name in REPORTING for text in table(name).text}
    barred |= {key(row["text"]) for row in reported}

    reviews = table("reviews.csv.gz").sample(frac=1, random_state=0)
    reviews = reviews[~reviews.text.map(key).isin(barred)]
    short = reviews[reviews.text.str.split().str.len() <= 55]
    low = short[short.stars <= 2].assign(sentiment="negative")
    high = short[short.stars == 5].head(len(low)).assign(sentiment="positive")
    extra = [
        *(row | {"source": "dmaste"} for row in json_lines(data / "opinions_train.jsonl.gz")),
        *table("sentiment_train.csv.gz").to_dict("records"),
        *pd.concat([low, high]).drop(columns="stars").assign(source="stars").to_dict("records"),
    ]
    critical = reviews[reviews.stars <= 3].text
    texts = [
        *table("unlabelled.csv.gz").text,
        *reviews.text.head(30_000),
        *(sentence for text in critical for sentence in SENTENCE_END.split(text)[:5]),
        *(text for batch in batches for text in recombined(batch, rng)),
    ]
    extra = [row for row in extra if key(row["text"]) not in barred]
    draws = random.Random(1)
    left = [draws.random() >= SAMPLED.get(row["source"], 1) for row in extra]
    neutral = [row["text"] for row in extra if row.get("sentiment") == "neutral"]
    written = [row for batch in batches for row in batch if key(row["text"]) not in barred]
    sample = [
        *(row for row, out in zip(extra, left, strict=True) if not out),
        *templates.rows(random.Random(0)),
        *written,
        *(in_context(row, neutral, draws) for row in written if draws.random() < JOINED),
    ]
    # With the sample first, the teachers' answers for it are reused.
    extra = [*sample, *compress(extra, left)]
    for name, rows in ("extra", extra), ("extra_sample", sample), ("written_heldout", heldout):
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        (data / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
    kept = {key(text): text for text in texts if key(text) not in barred}
    pd.DataFrame({"text": kept.values()}).to_csv(data / "texts.csv.gz", index=False)
    print(f"{len(extra):,} extra rows and {len(kept):,} unlabelled texts")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
