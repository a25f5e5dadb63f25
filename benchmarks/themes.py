"""Themes against people's reasons for airline complaints, and their speed.

python benchmarks/themes.py DATA [quality] [speed] [scale]
"""

import sys
import tempfile
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from measure import process, seconds, table

from tweetspan import tables
from tweetspan.tables import exports

SMALL, LARGE = 50_000, 500_000


def extract(file: Path, *options: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    out = file.with_name("out.csv")
    return process("-m", "tweetspan", "extract", file, "--out", out, *options)[:2]


def column(file: Path, name: str) -> list[str]:
    read = tables.read(file)
    return read.cells(read.index(name))


def stock_themes(texts: Sequence[str]) -> Sequence[int]:
    """all-MiniLM-L6-v2 in batches sorted by length, as sentence-transformers runs it; k-means."""
    import stock
    import torch
    from sklearn.cluster import KMeans
    from transformers import AutoModel

    tokenize, model = stock.tokenizer("small"), AutoModel.from_pretrained(stock.MEMBERS["small"][0])
    order, vectors = np.argsort([len(text) for text in texts]), np.zeros((len(texts), 384), "f")
    with torch.inference_mode():
        for rows in np.split(order, range(stock.BATCH, len(order), stock.BATCH)):
            some = [texts[row] for row in rows]
            batch = tokenize(some, padding=True, truncation=True, return_tensors="pt")
            summed = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
            vectors[rows] = torch.nn.functional.normalize(summed).numpy()
    return KMeans(12, random_state=0).fit_predict(vectors)


def quality(data: Path, folder: Path) -> None:
    from sklearn.metrics import adjusted_mutual_info_score as agreement

    rows = zip(*(column(data / "airline.csv", n) for n in ("text", "negativereason")), strict=True)
    texts, reasons = zip(*(row for row in rows if row[1] not in ("", "Can't Tell")), strict=True)
    exports.write(
        file := folder / "in.csv", ["text", "sentiment"], ([t, "negative"] for t in texts)
    )
    (names := folder / "themes.txt").write_text("\n".join(sorted(set(reasons))))
    extract(file, "--themes", "auto")
    found = column(folder / "out.csv", "span_theme")
    extract(file, "--themes", names)
    right = np.mean(np.array(column(folder / "out.csv", "span_theme")) == reasons)
    lines = [
        ["Found themes: adjusted mutual information", f"{agreement(reasons, found):.3f}"],
        ["Rows left in Other", f"{found.count('Other') / len(found):.1%}"],
        ["Stock MiniLM with k-means", f"{agreement(reasons, stock_themes(texts)):.3f}"],
        ["Given the reasons' names: accuracy", f"{right:.1%}"],
    ]
    print(table([f"{len(texts):,} complaints", ""], lines))


def tweets(data: Path, folder: Path, count: int) -> tuple[Path, list[str]]:
    known = column(data / "unlabelled.csv.gz", "text")
    texts = [f"{text} {number}" for number, text in enumerate(islice(cycle(known), count))]
    exports.write(file := folder / "in.csv", ["id", "text"], enumerate(texts))
    return file, texts


def speed(data: Path, folder: Path) -> None:
    file, texts = tweets(data, folder, SMALL)
    lines = [
        ["`extract`", f"{extract(file)[0]:.0f}"],
        ["`extract --themes auto`", f"{extract(file, '--themes', 'auto')[0]:.0f}"],
        ["Stock MiniLM with k-means", f"{seconds(stock_themes, texts):.0f}"],
    ]
    print(table([f"{SMALL:,} rows", "Seconds"], lines))


def scale(data: Path, folder: Path) -> None:
    took, memory = extract(tweets(data, folder, LARGE)[0], "--themes", "auto")
    line = ["`extract --themes auto`", f"{took:.0f}", f"{memory:,.0f} MB"]
    print(table([f"{LARGE:,} rows", "Seconds", "Peak memory"], [line]))


if __name__ == "__main__":
    # `scale` is first because a child's peak memory counts this process's, which torch swells.
    parts = {"scale": scale, "speed": speed, "quality": quality}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or parts:
            parts[name](Path(sys.argv[1]), Path(scratch))
