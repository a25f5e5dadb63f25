"""`extract` on 50,000 and 500,000 distinct rows, with the sentiment detected, against the API."""

import sys
from itertools import cycle, islice
from pathlib import Path

from measure import process, seconds, table

import tweetspan
from tweetspan import tables
from tweetspan.store import home
from tweetspan.tables import exports

SMALL, LARGE = 50_000, 500_000


def main(data: Path) -> None:
    tweets = tables.read(data / "unlabelled.csv.gz").column("text")
    texts = [f"{text} {number}" for number, text in enumerate(islice(cycle(tweets), LARGE))]
    api = seconds(tweetspan.load().predict, texts[:SMALL])
    rows = [[f"`predict` in Python, {SMALL:,} rows", f"{api:.0f}", f"{SMALL / api:,.0f}", ""]]
    for count in SMALL, LARGE:
        exports.write(file := home.home() / "in.csv", ["id", "text"], enumerate(texts[:count]))
        took, memory, _ = process(
            "-m", "tweetspan", "extract", file, "--out", home.home() / "out.csv"
        )
        rows.append(
            [
                f"`extract`, {count:,} rows",
                f"{took:.0f}",
                f"{count / took:,.0f}",
                f"{memory:,.0f} MB",
            ]
        )
    print(table(["", "Seconds", "Rows a second", "Peak memory"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
