"""Short, stable hashes: of texts, to tell seen rows from unseen; of settings, to reuse work."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


def of_texts(texts: Iterable[str], seed: int = 0) -> Hashes:
    """Spacing is ignored, so a trimmed copy of a tweet is the same tweet."""
    return _of_strings((" ".join(text.split()) for text in texts), seed)


def of_questions(asked: Iterable[tuple[str, str]]) -> Hashes:
    """Of each exact text and its sentiment, which is what offsets hold for."""
    return _of_strings((f"{sentiment} {text}" for text, sentiment in asked), 0)


def _of_strings(strings: Iterable[str], seed: int) -> Hashes:
    salt = seed.to_bytes(8, "little")
    encoded = (string.encode("utf-8", "surrogatepass") for string in strings)
    digests = (hashlib.blake2b(raw, digest_size=8, salt=salt).digest() for raw in encoded)
    return np.frombuffer(b"".join(digests), "<u8")


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def of_values(*values: object) -> str:
    return of_bytes(json.dumps(values, sort_keys=True).encode())


def of_files(paths: Iterable[Path]) -> str:
    return of_values([sha256(path) for path in sorted(paths)])


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
