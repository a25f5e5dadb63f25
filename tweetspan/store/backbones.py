"""Find a pretrained encoder's folder, downloading it from the Hugging Face hub if need be."""

import fnmatch
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tweetspan.errors import TweetspanError, first_line
from tweetspan.store import hashes, home, stored
from tweetspan.store.hashes import Hashes

_BACKBONE = "backbone"
_CONFIG = "config.json"
_FILES = ["*.json", "*.txt", "*.model"]
# In order of preference. The second is a pickle, of which only tensors are ever read.
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_TOKENIZERS = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
_IGNORED = ["*/*"]  # ONNX and OpenVINO exports


def on_disk(name: str, revision: str) -> Path | None:
    """A tweetspan model, a folder, or a hub model that has been downloaded."""
    if folder := home.find_model(name):
        return folder
    if (Path(name) / _CONFIG).is_file():
        return Path(name).resolve()
    from huggingface_hub import snapshot_download

    for weights in _WEIGHTS:
        with suppress(OSError, ValueError):
            folder = Path(
                snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=[*_FILES, weights],
                    ignore_patterns=_IGNORED,
                    local_files_only=True,
                )
            )
            if (folder / _CONFIG).exists() and any(folder.glob(weights)):
                return folder
    return None


def configuration(name: str, revision: str) -> dict[str, Any]:
    """An encoder's, once it has been checked or fetched. Until then it is empty."""
    if folder := on_disk(name, revision):
        if (folder / home.MANIFEST).exists():
            return stored.Part.read(stored.first_reader(folder) / stored.PART).encoder or {}
        return dict(json.loads((folder / _CONFIG).read_bytes()))
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):
        if isinstance(path := try_to_load_from_cache(name, _CONFIG, revision=revision), str):
            return dict(json.loads(Path(path).read_bytes()))
    return {}


def weight_files(folder: Path) -> list[Path]:
    """Those that are loaded."""
    return list(folder.glob("*.safetensors")) or list(folder.glob(_WEIGHTS[1]))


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
    """That all of a backbone's files are here or on the hub. The folder has its configuration."""
    if folder := on_disk(name, revision):
        if not (folder / home.MANIFEST).exists():
            _usable_weights(name, [path.name for path in folder.iterdir() if path.exists()], role)
        return folder
    from huggingface_hub import hf_hub_download

    _usable_weights(name, _listing(name, revision, role), role)
    with _downloading(name, role):
        return Path(hf_hub_download(name, _CONFIG, revision=revision, force_download=True)).parent


def _listing(name: str, revision: str, role: str) -> list[str]:
    from huggingface_hub import list_repo_files

    with _downloading(name, role):
        return [file for file in list_repo_files(name, revision=revision) if "/" not in file]


def _usable_weights(name: str, files: Sequence[str], role: str) -> str:
    """The pattern of the weights to load, if these files make a whole model."""
    for patterns in (_CONFIG,), _TOKENIZERS, _WEIGHTS:
        if not (found := [pattern for pattern in patterns if fnmatch.filter(files, pattern)]):
            raise TweetspanError(
                f"The {role} {name!r} has no {' or '.join(patterns)}. Choose one that has."
            )
    return found[0]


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

    patterns = [*_FILES, _usable_weights(name, _listing(name, revision, role), role)]
    print(f"Downloading {name} from the Hugging Face hub. This happens once.", file=sys.stderr)
    with _downloading(name, role):
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns=_IGNORED
            )
        )


@cache
def verified(folder: Path) -> Path:
    """The hub's cache keeps each large file under the name of its SHA-256."""
    for link in weight_files(folder):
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
