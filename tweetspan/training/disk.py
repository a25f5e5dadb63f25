"""The disk space that a run needs, from its networks' sizes, before anything is written."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tweetspan.recipes import schema
from tweetspan.store import backbones, home, stored
from tweetspan.training import costs
from tweetspan.training.data import Split

# Rough bytes: for a part's heads and tokenizer, or a whole stacker; for a reader's stored outputs
# on one tweet; and for a teacher's soft targets on one.
_PART, _OUTPUT, _SOFT_TARGETS = 10e6, 6e3, 2e3
_LINKED = 50e6  # bytes, from which a model shares a file with its stage


class Rows(NamedTuple):
    """Beside the split's."""

    valid: int
    pseudo_labelled: int
    distilled: int


@dataclass(frozen=True, slots=True)
class Need:
    run: float  # bytes in the home folder
    downloads: float  # in the hub's cache

    def __str__(self) -> str:
        more = f", and {_gigabytes(self.downloads)} for downloads" if self.downloads else ""
        return f"Disk: about {_gigabytes(self.run)} in {home.home()}{more}."


def for_run(
    recipe: schema.Recipe, split: Split, rows: Rows, teachers: costs.TeacherRecipes, workers: int
) -> float:
    """Every stage with its stored outputs, and the checkpoints of the largest."""
    entries = stored.readers(recipe)
    readers = [recipe.members[entry.name].reader for entry in entries]
    readers *= 2 if rows.pseudo_labelled else 1
    teaching = [
        other.members[entry.name].reader
        for other, _ in teachers.values()
        for entry in stored.teachers(other, stored.readers(other))
    ]
    encoders: list[schema.Encoder] = [*readers, *teaching, *recipe.rerankers.values()]
    parts = [*map(_part, encoders), *[_PART] * len(recipe.stackers)]
    copied = sum(size for size in parts if size < _LINKED)
    # Weights, two moments and an average, twice over while one checkpoint replaces another.
    checkpoints = 8 * sum(sorted(parts)[-workers:])

    scored = len(split.holdout) + rows.valid + rows.pseudo_labelled
    left_out = len(split.rows) / recipe.data.folds
    outputs = _OUTPUT * sum(scored + left_out * (entry.fold is not None) for entry in entries)
    taught = len(split.rows) + len(split.extra) + rows.distilled
    sources = sum(len(one.recipes) + bool(one.model) for one in recipe.teachers())
    return sum(parts) + copied + checkpoints + outputs + _SOFT_TARGETS * taught * sources


def _part(settings: schema.Encoder) -> float:
    size, rank = costs.size(settings), settings.lora_rank
    if rank and not (home.find_model(settings.backbone) or Path(settings.backbone).is_dir()):
        return _PART + 4 * 18 * rank * size.width * size.layers  # a hub backbone's adapters alone
    return _PART + 4 * size.parameters


def for_downloads(needed: Iterable[tuple[str, str]]) -> float:
    """`needed` has each backbone's name and revision."""
    return sum(
        4 * costs.size(schema.Encoder(backbone=name, revision=revision)).parameters
        for name, revision in needed
        if not backbones.on_disk(name, revision)
    )


def shortfall(need: Need) -> str:
    """What to tell the user if a disk is too small, and otherwise nothing."""
    from huggingface_hub import constants

    run, hub = _existing(home.home()), _existing(Path(constants.HF_HUB_CACHE))
    together = run.stat().st_dev == hub.stat().st_dev
    for folder, size, variable in (
        (run, need.run + need.downloads * together, "TWEETSPAN_HOME"),
        (hub, need.downloads, "HF_HOME"),
    ):
        if size > (free := shutil.disk_usage(folder).free):
            return (
                f"This run needs about {_gigabytes(size)} of disk, and {folder} has "
                f"{_gigabytes(free)} free. Make room, set {variable} to a folder on a larger disk, "
                "or choose a smaller size or fewer seeds."
            )
    return ""


def used(folders: Iterable[Path]) -> int:
    return sum(path.stat().st_size for one in folders for path in one.rglob("*") if path.is_file())


def link_or_copy(source: str, target: str) -> None:
    """A hard link spares large weights a second copy, and outlives the stage's deletion."""
    if Path(source).stat().st_size >= _LINKED:
        with suppress(OSError):  # not every file system has them
            return os.link(source, target)
    shutil.copy2(source, target)


def _existing(folder: Path) -> Path:
    return next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())


def _gigabytes(size: float) -> str:
    return f"{max(size / 1e9, 0.1):,.1f} GB"
