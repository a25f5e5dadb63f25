"""A file that is being labelled: the app's copy of it, its labels, and its training files."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.insights import picking
from tweetspan.spans.language import is_foreign
from tweetspan.store import atomic, hashes, home, labels
from tweetspan.tables import containers, exports, kept, posts
from tweetspan.tables.columns import Choices
from tweetspan.tables.exchange import Export
from tweetspan.types import MAX_CHARACTERS, SENTIMENTS, Post

HEADER = ["text", "sentiment", "selected_text", "selected_start", "opinions"]
_INPUT, _RUNS = "input", "runs"
_UNLABELLED = 3000  # texts that a run gets besides the labels


@dataclass(frozen=True)
class TrainingFiles:
    name: str  # the run's
    data: Path
    valid: Path | None
    unlabelled: Path | None


@dataclass(frozen=True)
class LabellingFile:
    folder: Path
    reading: kept.Reading

    @classmethod
    def keep(cls, content: bytes, name: str, choices: Choices) -> Self:
        """The same file, read in the same way, is kept once."""
        code = hashes.of_values(hashes.of_bytes(content), choices.model_dump(mode="json"))
        reading = kept.Reading(name=exports.storable(name), choices=choices)
        file = cls(home.home() / "labelling" / code, reading)
        if not _texts(tables.parse(content, name, choices)):
            raise TweetspanError(f"{name} has no text to label. Choose another column for Text.")
        kept.store(file.folder / _INPUT, content, reading)
        return file

    @classmethod
    def every(cls) -> list[Self]:
        """Newest first."""
        found = []
        for path in _newest_first(home.home().glob(f"labelling/*/{_INPUT}")):
            with suppress(TweetspanError):  # uploading it again mends it, with all its labels
                if reading := kept.reading(path):
                    found.append(cls(path.parent, reading))
        return found

    @property
    def name(self) -> str:
        return self.reading.name

    def content(self) -> bytes:
        return tables.content(self.folder / _INPUT)

    @cached_property
    def texts(self) -> dict[str, None]:
        """Distinct, and in the file's order."""
        return _texts(self._table)

    def entries(self) -> list[labels.Entry]:
        """What the user did to its texts, oldest first."""
        return [entry for text, entry in labels.current().items() if text in self.texts]

    def posts(self) -> dict[str, Post]:
        """By text, oldest first: the file's own labels, then the user's, and skipped texts."""
        given = {entry.post.text: entry.post for entry in self.entries()}
        return {text: post for text, post in self.own_posts.items() if text not in given} | given

    def labelled(self) -> list[Post]:
        return list(filter(labels.is_labelled, self.posts().values()))

    def training_files(self) -> TrainingFiles:
        """The same labels always get the same name, so a run is never done twice."""
        labelled = sorted(self.labelled(), key=lambda post: post.text)
        texts = [post.text for post in labelled]
        held, known = picking.held_out(texts), set(texts)
        sample = picking.shuffled([text for text in self.texts if text not in known])
        rest = [Post(text) for text in sample[:_UNLABELLED] if not is_foreign(text)]
        rest = list(compress(rest, ~picking.held_out([post.text for post in rest])))
        stem = "-".join(re.findall("[A-Za-z0-9]+", containers.stem(self.name)))[:30] or "labels"
        code = hashes.of_values(self.folder.name, rows(labelled))[:4]
        name = f"{stem}-{len(labelled)}-{code}"
        folder = self.folder / _RUNS / name
        folder.mkdir(parents=True, exist_ok=True)

        def written(role: str, some: list[Post]) -> Path:
            exports.write(path := folder / f"{role}.jsonl", HEADER, rows(some))
            return path

        valid = list(compress(labelled, held))
        return TrainingFiles(
            name,
            written("train", list(compress(labelled, ~held))),
            written("valid", valid) if valid else None,
            written("unlabelled", rest) if rest else None,
        )

    def runs(self) -> list[Path]:
        """The folders of those that were started on its labels and still exist, newest first."""
        named = (home.run(path.name) for path in _newest_first(self.folder.glob(f"{_RUNS}/[!.]*")))
        return list(filter(Path.is_dir, named))

    def remove(self) -> None:
        """Its labels and its models stay."""
        atomic.remove(self.folder)

    @cached_property
    def _table(self) -> tables.Table:
        return tables.parse(self.content(), self.name, self.reading.choices)

    @cached_property
    def own_posts(self) -> dict[str, Post]:
        """The labels that the file came with."""
        if set(self._table.labels()).isdisjoint(SENTIMENTS):
            return {}
        found = posts.of(self._table).posts
        own = (replace(post, text=exports.storable(post.text), source="") for post in found)
        return {post.text: post for post in own}


@dataclass(frozen=True)
class Imported:
    file: LabellingFile  # one that holds all of its texts
    summary: str


def import_labels(export: Export, overwrite: bool = False) -> Imported:
    """A text that is already labelled otherwise keeps its label, unless `overwrite` is set."""
    had = {text: e.post for text, e in labels.current().items() if labels.is_labelled(e.post)}
    new = [post for post in export.posts if post.text not in had]
    differing = [post for post in export.posts if had.get(post.text, post) != post]
    file = _file_with(export)
    labels.add(
        labels.Entry.new("imported", post) for post in new + (differing if overwrite else [])
    )
    told = [f"Imported {len(new):,} new label(s) from {export.tool}."]
    if same := len(export.posts) - len(new) - len(differing):
        told.append(f"Already here: {same:,}.")
    if differing:
        fate = "replaced them" if overwrite else "not imported"
        told.append(f"Different from the labels here, and {fate}: {len(differing):,}.")
    return Imported(file, " ".join(told))


def rows(labelled: Iterable[Post]) -> list[list[Any]]:
    """Under `HEADER`, as `tables.posts` reads them."""
    result = []
    for post in labelled:
        words = post.text[slice(*post.span)] if post.span else None
        start = exports.offsets(post.text, *post.span)[0] if post.span else None
        opinions = None if post.opinions is None else posts.to_cell(post.opinions)
        result.append([post.text, post.sentiment, words, start, opinions])
    return result


def _file_with(export: Export) -> LabellingFile:
    for file in LabellingFile.every():
        if all(text in file.texts for text in export.texts):
            return file
    content = exports.to_bytes("jsonl", ["text"], [[text] for text in export.texts])
    return LabellingFile.keep(content, f"{containers.stem(export.name)}.jsonl", Choices())


def _texts(table: tables.Table) -> dict[str, None]:
    usable = (text for text in table.column("text") if text.strip() and len(text) <= MAX_CHARACTERS)
    return dict.fromkeys(map(exports.storable, usable))


def _newest_first(paths: Iterable[Path]) -> Sequence[Path]:
    return sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True)
