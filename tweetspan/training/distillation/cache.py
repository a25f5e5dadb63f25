"""Teachers' answers on disk. No run asks about a chunk of texts that this or another has stored."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tweetspan.runtime.inputs import Arrays
from tweetspan.store import hashes, weights
from tweetspan.store.atomic import replacing
from tweetspan.training.progress import Report, Step

_CHUNK = 2000  # texts between saves
_VERSION = 2  # raise it when the answers' form changes


def answers(
    folder: Path, keys: Sequence[object], ask: Callable[[slice], Arrays], report: Report
) -> Iterator[tuple[slice, Arrays]]:
    """Processes that need the same answers share the work: each passes over what another is at."""
    folder.mkdir(parents=True, exist_ok=True)
    chunks = [slice(at, min(at + _CHUNK, len(keys))) for at in range(0, len(keys), _CHUNK)]
    paths = [folder / f"{hashes.of_values(_VERSION, keys[chunk])}.safetensors" for chunk in chunks]

    def store(chunk: slice, path: Path, blocking: bool) -> None:
        with FileLock(path.with_suffix(".lock"), blocking=blocking):
            if not path.exists():
                with replacing(path) as scratch:
                    weights.save(scratch, ask(chunk))

    for chunk, path in zip(chunks, paths, strict=True):
        with suppress(Timeout):
            store(chunk, path, blocking=False)
        report(Step(chunk.stop, len(keys)))
    for chunk, path in zip(chunks, paths, strict=True):
        store(chunk, path, blocking=True)
        yield chunk, weights.load(path)
