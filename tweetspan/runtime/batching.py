"""Group inputs of like length, so that little of a batch is padding."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tweetspan.spans.pieces import Ints

_MOST_TOKENS = 12_288  # in a training batch: one of the longest texts is split, to bound memory


def pad(rows: Sequence[Any], dtype: type = np.int64) -> NDArray[Any]:
    """Sequences of unequal length as one array, with zeros after each."""
    padded: NDArray[Any] = np.zeros((len(rows), max(map(len, rows)), *np.shape(rows[0])[1:]), dtype)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded


def present(rows: Sequence[Any]) -> NDArray[np.bool_]:
    """The mask that goes with `pad(rows)`."""
    lengths = np.array([len(row) for row in rows])
    return np.arange(lengths.max()) < lengths[:, None]


def thread_pool(spare: int = 0) -> Executor:
    """A spare thread keeps a core busy while another waits for the GIL."""
    limit = os.environ.get("OMP_NUM_THREADS", "")  # as torch obeys it
    threads = int(limit) if limit.isdecimal() else (os.cpu_count() or 1) + spare
    return ThreadPoolExecutor(threads or 1)


def in_batches[Item, Result](
    items: Sequence[Item],
    lengths: Sequence[int],
    budget: int,
    run: Callable[[list[Item]], list[Result]],
    pool: Executor | None = None,
) -> list[Result]:
    """`run` over batches of at most `budget` once padded. Results keep the items' order."""
    results: dict[int, Result] = {}
    batches = list(_within(lengths, budget))
    loads = ([items[index] for index in batch] for batch in batches)
    outputs = pool.map(run, loads) if pool and len(batches) > 1 else map(run, loads)
    for batch, output in zip(batches, outputs, strict=True):
        results.update(zip(batch, output, strict=True))
    return [results[index] for index in range(len(items))]


def _within(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def buckets(lengths: Sequence[int], size: int, rng: np.random.Generator) -> list[Ints]:
    """One epoch's batches of indexes. Jitter on the lengths mixes them afresh each epoch."""
    order = np.argsort(np.asarray(lengths) + rng.uniform(0, 3, len(lengths)))
    batches = [
        part
        for batch in np.split(order, range(size, len(order), size))
        for part in np.array_split(batch, 1 + len(batch) * lengths[batch[-1]] // _MOST_TOKENS)
    ]
    return [batches[index] for index in rng.permutation(len(batches))]
