"""Which networks stay in memory. The rest are loaded for a batch of texts, and then freed."""

import ctypes
import gc
import math
import os
import platform
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from tweetspan.errors import TweetspanError
from tweetspan.store import stored

LIMIT = "TWEETSPAN_WEIGHTS_GB"
_ALWAYS = 200e6  # bytes that are held however little is free. Each shipped model is under it.
_COLLECTED = 50e6  # bytes, from which freeing a network repays a garbage collection (0.2 s)
_TURN = Lock()  # threads that each loaded a network would exceed the limit together

type Network[Item, Result] = Callable[[Sequence[Item]], list[Result]]
type Loader[Item, Result] = Callable[[Path, str], Network[Item, Result]]


@dataclass(frozen=True, slots=True)
class Streamed[Item, Result]:
    """A network that is in memory only during a call."""

    load: Loader[Item, Result]
    folder: Path
    device: str

    def __call__(self, items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        with _TURN:
            results = self.load(self.folder, self.device)(items)
            collect(self.folder)
        return results


def collect(folder: Path) -> None:
    """Free a part that was just dropped. Modules hold cycles, and Python's collector goes by the
    number of objects and not their size."""
    if _size(folder) >= _COLLECTED:
        gc.collect()
        if platform.libc_ver()[0] == "glibc":  # which keeps freed pages that lie below live ones
            ctypes.CDLL(None).malloc_trim(0)


def opened[Item, Result](
    load: Loader[Item, Result], folder: Path, device: str, held: set[Path]
) -> Network[Item, Result]:
    return load(folder, device) if folder in held else Streamed(load, folder, device)


def fitting(folders: Iterable[Path], device: str) -> set[Path]:
    """The parts to hold: all, or else the smallest, with room left to stream the largest."""
    sizes = {folder: _size(folder) for folder in folders}
    total = sum(sizes.values())
    if total <= (room := _room(total, device)):
        return set(sizes)
    room -= max(sizes.values())
    held = set()
    for folder in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[folder]) >= 0:
            held.add(folder)
    return held


def _size(folder: Path) -> int:
    return (folder / stored.WEIGHTS).stat().st_size


def _room(wanted: int, device: str) -> float:
    """Bytes for weights. Half of what is free is left for activations, outputs and loading."""
    if chosen := os.environ.get(LIMIT):
        try:
            limit = float(chosen)
        except ValueError:
            limit = math.nan
        if not limit >= 0:
            raise TweetspanError(f"Set {LIMIT} to a number of gigabytes, not {chosen!r:.80}.")
        return limit * 1e9
    if wanted <= _ALWAYS:  # and torch stays unimported
        return _ALWAYS
    from tweetspan.runtime import devices

    return max(_ALWAYS, devices.free_memory(devices.choose(device)) / 2)
