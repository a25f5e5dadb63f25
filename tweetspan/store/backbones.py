"""Find a pretrained encoder's folder, downloading it from the Hugging Face hub if need be."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from tweetspan.errors import TweetspanError, first_line
from tweetspan.store import hashes, home, stored
from tweetspan.store.hashes import Hashes

_BACKBONE = "backbone"
_CONFIG = "config.json"
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_IGNORED = ["*/*"]  # ONNX and OpenVINO exports


def on_disk(name: str, revision: str) -> Path | None:
    """A tweetspan model, a folder, or a hub model that has been downloaded."""
    if folder := home.find_model(name):
        return folder
    if (Path(name) / _CONFIG).is_file():
        return Path(name).resolve()
    from huggingface_hub import snapshot_download

    try:
        folder = Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=_FILES,
                ignore_patterns=_IGNORED,
                local_files_only=True,
            )
        )
    except (OSError, ValueError):
        return None
    complete = (folder / _CONFIG).exists() and any(folder.glob("model*.safetensors"))
    return folder if complete else None


def missing(manifest: stored.Manifest, folder: Path) -> list[tuple[str, str]]:
    """The name and revision of each backbone that a model needs and this machine lacks."""
    parts = (stored.Part.read(stored.part(folder, entry) / stored.PART) for entry in manifest.parts)
    adapted = (part.reader or part.reranker for part in parts if not part.encoder)
    needed = dict.fromkeys(
        (settings.backbone, settings.revision) for settings in adapted if settings
    )
    return [backbone for backbone in needed if not on_disk(*backbone)]


def seen(name: str) -> Hashes:
    """The texts that a backbone was fine-tuned on, if it is a tweetspan model."""
    folder = home.find_model(name)
    return stored.seen(folder) if folder else np.array([], np.uint64)


def check(name: str, revision: str, role: str = _BACKBONE) -> Path:
    """That a backbone is here or can be downloaded. The folder has at least its configuration."""
    if folder := on_disk(name, revision):
        return folder
    from huggingface_hub import hf_hub_download

    with _downloading(name, role):
        return Path(hf_hub_download(name, _CONFIG, revision=revision, force_download=True)).parent


def sides(folder: Path) -> tuple[int, int]:
    """Which of a classifier's outputs are the negative and the positive."""
    config = json.loads((folder / _CONFIG).read_bytes()) if (folder / _CONFIG).exists() else {}
    outputs = {label.lower(): int(at) for at, label in config.get("id2label", {}).items()}
    if not outputs.keys() >= {"negative", "positive"}:
        raise TweetspanError(
            f"{folder} cannot be an auxiliary teacher: it needs labels named negative and positive."
        )
    return outputs["negative"], outputs["positive"]


def fetch(name: str, revision: str, role: str = _BACKBONE) -> Path:
    """`role` is what an error calls it."""
    if folder := on_disk(name, revision):
        return folder
    from huggingface_hub import snapshot_download

    check(name, revision, role)
    print(f"Downloading {name} from the Hugging Face hub. This happens once.", file=sys.stderr)
    with _downloading(name, role):
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=_FILES, ignore_patterns=_IGNORED
            )
        )


@cache
def verified(folder: Path) -> Path:
    """The hub's cache keeps each large file under the name of its SHA-256."""
    for link in folder.glob("*.safetensors"):
        blob = link.resolve()
        if (
            blob.parent.name == "blobs"
            and len(blob.name) == 64
            and hashes.sha256(blob) != blob.name
        ):
            raise TweetspanError(f"{link} is damaged. Delete it and {blob} to download it again.")
    return folder


@contextmanager
def _downloading(name: str, role: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client lets its HTTP library's own errors through
        remedy = "Check the network, and try again."
        if role == _BACKBONE:
            remedy = "Check its name and the network, or use 'fast', which works offline."
        raise TweetspanError(
            f"Could not download the {role} {name!r} ({first_line(error).rstrip('.')}). {remedy}"
        ) from None


def default_model() -> str:
    """The app's: the best that needs no download."""
    best = home.shipped().get("ensemble")
    return "ensemble" if best and not missing(stored.manifest(best), best) else "fast"
