"""What a run is to do. It is read and checked without torch, before anything is started."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from tweetspan import recipes, tables
from tweetspan.errors import TweetspanError, unknown
from tweetspan.recipes import schema
from tweetspan.store import atomic, backbones, claims, hashes, home, runs, stored
from tweetspan.store.hashes import Hashes
from tweetspan.tables import Table, labelled, posts
from tweetspan.tables.columns import Choices
from tweetspan.training import adapting, costs, data, disk
from tweetspan.types import DEVICES, Post, Sentiment, Tweet


@dataclass(frozen=True)
class RunConfig:
    recipe: schema.Recipe
    tweets: Sequence[Tweet]
    valid: Sequence[Tweet] = ()  # for the report alone
    unlabelled: Sequence[tuple[str, Sentiment | None]] = ()  # to pseudo-label, or for a teacher
    name: str | None = None
    device: str = "auto"
    workers: int | None = None
    options: Sequence[str] = ()  # those of `train` that say where the rows came from
    notes: Sequence[str] = ()  # on rows that were left out
    extra: Sequence[Post] = ()  # rows from other sources, with whichever labels they have
    columns: Sequence[str] = ()  # what was read from which
    valid_posts: Sequence[Post] = ()  # in place of `valid`, when a model is adapted

    @classmethod
    def read(
        cls,
        recipe: schema.Recipe,
        data: Path,
        valid: Path | None = None,
        unlabelled: Path | None = None,
        name: str | None = None,
        device: str = "auto",
        workers: int | None = None,
        extra: Sequence[Path] = (),
        choices: Choices | None = None,  # for the data and the validation rows
    ) -> "RunConfig":
        given = choices if choices != Choices() else None
        own = [tables.read(path, given) for path in (data, valid) if path]
        others = [posts.of(tables.read(path)) for path in extra]
        paths = [("data", data), ("valid", valid), ("unlabelled", unlabelled)]
        paths += [("extra", path) for path in extra]
        options = [f"--{role}={path.resolve()}" for role, path in paths if path]
        texts = tables.read(unlabelled).questions() if unlabelled else []
        config = cls(
            adapting.resolved(recipe),
            tweets=(),
            unlabelled=texts,
            name=name,
            device=device,
            workers=workers,
            options=options + (given.options() if given else []),
            notes=[note for rows in others for note in rows.notes],
            extra=[post for rows in others for post in rows.posts],
            columns=[table.roles(("text", "span", "sentiment")) for table in own],
        )
        return config._with_posts(own) if recipe.adapt else config._with_tweets(own)

    def _with_tweets(self, files: Sequence[Table]) -> "RunConfig":
        if files[0].role("span") is None and posts.has_labels(files[0]):
            raise TweetspanError(
                f"{files[0].name} has no labelled spans (--span-column names them). "
                "The recipe adapt learns from sentiments alone."
            )
        sets = [labelled.of(table) for table in files]
        notes = [*(note for rows in sets for note in rows.notes()), *self.notes]
        valid = sets[1].tweets if sets[1:] else ()
        return replace(self, tweets=sets[0].tweets, valid=valid, notes=notes)

    def _with_posts(self, files: Sequence[Table]) -> "RunConfig":
        sets = [posts.of(table) for table in files]
        return replace(
            self,
            extra=[*adapting.as_own(sets[0].posts), *self.extra],
            valid_posts=adapting.as_own(sets[1].posts) if sets[1:] else (),
            notes=[*(note for rows in sets for note in rows.notes), *self.notes],
        )

    @cached_property
    def run(self) -> runs.Run:
        digests = {"data": data.digest(self.tweets), "valid": data.digest(self.valid)}
        digests["unlabelled"] = hashes.of_values(list(self.unlabelled))
        if self.extra:
            digests["extra"] = data.digest_posts(self.extra)
        if self.valid_posts:
            digests["valid"] = data.digest_posts(self.valid_posts)
        return runs.Run(recipe=self.recipe, hashes=digests)

    @cached_property
    def folder(self) -> Path:
        """With no name, the same config always gets the same folder, and so resumes."""
        if self.name is not None:
            return home.run(self.name)
        stem = "".join(c for c in self.recipe.name if c.isascii() and c.isalnum())[:40] or "run"
        return home.run(f"{stem}-{self.recipe.size}-{hashes.of_values(self.run.to_json())[:6]}")

    @cached_property
    def known(self) -> Hashes:
        """The texts that the backbones were trained on."""
        return np.concatenate([backbones.seen(one.backbone) for one in self.recipe.encoders()])

    @cached_property
    def split(self) -> data.Split:
        if self.recipe.adapt:
            return adapting.split(self._new_extra, self.recipe, hold_out=not self.valid_posts)
        return data.split(self.tweets, self.recipe.data, self.known, self._new_extra)

    @cached_property
    def fresh(self) -> list[tuple[str, Sentiment | None]]:
        """The unlabelled rows that are no copy of a labelled one."""
        others = (row.text for rows in (self.tweets, *self._valid, self.extra) for row in rows)
        new = _not_among(others, (text for text, _ in self.unlabelled))
        return [row for row in compress(self.unlabelled, new) if row[0].strip()]

    @property
    def _valid(self) -> tuple[Sequence[Tweet], Sequence[Post]]:
        return self.valid, self.valid_posts

    @cached_property
    def held_out(self) -> list[Post]:
        """The user's rows on which the run is compared with the shipped model."""
        if self.recipe.adapt:
            return [p for p in self.valid_posts or self.split.extra_holdout if p.source == data.OWN]
        return [Post(t.text, t.sentiment, t.span) for t in self.valid or self.split.holdout]

    @cached_property
    def _new_extra(self) -> list[Post]:
        """Every fold trains on the extra rows, so a copy of one of the data's would leak."""
        others = (row.text for rows in (self.tweets, *self._valid) for row in rows)
        return list(compress(self.extra, _not_among(others, (post.text for post in self.extra))))

    @cached_property
    def to_distil(self) -> list[str]:
        """The unlabelled texts in the order of their hashes, so any first few are a fair sample."""
        texts = [text for text, _ in self.fresh]
        texts = [texts[row] for row in np.unique(hashes.of_texts(texts), return_index=True)[1]]
        if adapt := self.recipe.adapt:  # more of the user's would outweigh their labels
            return [*adapting.rehearsed(adapt), *texts[: adapt.rehearsed // 4]]
        return texts

    @cached_property
    def teacher_recipes(self) -> costs.TeacherRecipes:
        """The recipes that are trained to teach. They hold out the rows that this one does."""
        found = {}
        for teacher in self.recipe.teachers():
            for name in teacher.recipes:
                recipe = recipes.load(name, self.recipe.size)
                if recipe.teachers() or not recipe.detecting():
                    raise TweetspanError(
                        f"{name} cannot teach: it must detect sentiment and have no teacher itself."
                    )
                alike = self.recipe.data.model_copy(update={"folds": recipe.data.folds})
                found[name] = recipe, data.split(self.tweets, alike, self.known, self._new_extra)
        return found

    def encoders(self) -> list[schema.Encoder]:
        every = [self.recipe, *(recipe for recipe, _ in self.teacher_recipes.values())]
        return [encoder for recipe in every for encoder in recipe.encoders()]

    def auxiliaries(self) -> list[schema.Pretrained]:
        """A classifier is asked about unlabelled texts alone."""
        both = (
            (t.auxiliary if self.unlabelled else None, t.embedder) for t in self.recipe.teachers()
        )
        return [one for pair in both for one in pair if one]

    def distillation_note(self) -> str:
        """What a recipe that distils goes without in this run, if anything."""
        name, teachers = self.recipe.name, self.recipe.teachers()
        if not teachers and "distilled" in name:
            return f"{name} has no teacher at size {self.recipe.size}, so nothing is distilled."
        if not teachers or self.to_distil:
            return ""
        cause = "--unlabelled has no new texts" if self.unlabelled else "There is no --unlabelled"
        return (
            f"{cause}, so {name} loses most of its distillation: teachers answer only the labelled "
            "rows, one without folds gives no span for a row that it trained on, and an auxiliary "
            "teacher is not asked. Give --unlabelled a file of more texts."
        )

    def operations(self) -> dict[str, float]:
        return costs.operations(self.recipe, self.split, len(self.to_distil), self.teacher_recipes)

    def disk(self) -> disk.Need:
        """With no stage reused."""
        pseudo = 0 if self.recipe.teachers() else len(self.fresh)
        rows = disk.Rows(len(self.valid), pseudo, len(self.to_distil))
        others = [(one.model, one.revision) for one in self.auxiliaries()]
        return disk.Need(
            disk.for_run(self.recipe, self.split, rows, self.teacher_recipes, self.workers or 1),
            disk.for_downloads({*((e.backbone, e.revision) for e in self.encoders()), *others}),
        )

    @property
    def leads(self) -> bool:
        """False in all but the first process of an `accelerate launch`."""
        return os.environ.get("RANK", "0") == "0"

    def check(self) -> None:
        """Raise whatever would stop the run later."""
        if self.device not in DEVICES:
            raise unknown("device", self.device, DEVICES)
        self._check_name()
        for model in {teacher.model for teacher in self.recipe.teachers()} - {""}:
            if not stored.manifest(home.model(model)).recipe.detecting():
                raise TweetspanError(f"{model} detects no sentiment, so it cannot teach.")
        self._check_rows()
        for backbone in dict.fromkeys((one.backbone, one.revision) for one in self.encoders()):
            backbones.check(*backbone)
        for one in self.auxiliaries():
            folder = backbones.check(one.model, one.revision)
            if isinstance(one, schema.Auxiliary):
                backbones.sides(folder)
        for name, member in self.recipe.members.items():
            depth = costs.size(member.reader).layers
            if any(not -depth - 1 <= layer <= depth for layer in member.reader.layers):
                raise TweetspanError(
                    f"reader.layers of {name} must lie between -{depth + 1} and {depth}."
                )
        self._check_memory()
        self._check_disk()

    def _check_memory(self) -> None:
        need = costs.memory(self.recipe, *(recipe for recipe, _ in self.teacher_recipes.values()))
        free = psutil.virtual_memory().available
        if self.device in ("auto", "cpu") and need > free:
            raise TweetspanError(
                f"This run needs about {need / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is "
                "free. Choose a smaller size or fit.batch_size, or name a GPU as the device."
            )

    def _check_disk(self) -> None:
        need = self.disk()
        if disk.shortfall(need) and not (self.folder / "model").exists():
            need = replace(need, run=max(need.run - disk.used(self._reusable()), 0))
            if message := disk.shortfall(need):
                raise TweetspanError(message)

    def _reusable(self) -> set[Path]:
        """The stages that this run has begun, and the readers that others may have trained for it.
        Naming those takes torch, so it is left for a disk that seems too small."""
        from tweetspan.training import readers

        record = self.folder / claims.FILE
        begun = claims.Claims.read(record).stages if record.exists() else []
        return {home.stages() / name for name in begun} | {
            job.stage().folder
            for recipe, split in ((self.recipe, self.split), *self.teacher_recipes.values())
            for job in readers.jobs(recipe, split).values()
            if backbones.on_disk(job.member.reader.backbone, job.member.reader.revision)
        }

    def freeze(self) -> None:
        """Claim the run's folder, and keep the recipe there as it is now."""
        self._check_name()
        _ = self.split  # too few rows must leave nothing behind
        self._recipe_file.parent.mkdir(parents=True, exist_ok=True)
        if not (self.folder / runs.RUN).exists():
            claims.begin(self.folder)
            atomic.write_text(self.folder / runs.RUN, self.run.to_json())
        atomic.write_text(self._recipe_file, recipes.to_toml(self.recipe))

    def arguments(self) -> list[str]:
        """The command line that carries on with this run, once it is frozen."""
        options = {
            "size": self.recipe.size,
            "name": self.folder.name,
            "device": self.device,
        }
        options |= {"workers": str(self.workers)} if self.workers else {}
        return [
            "train",
            str(self._recipe_file),
            *self.options,
            *(f"--{key}={value}" for key, value in options.items()),
        ]

    @property
    def _recipe_file(self) -> Path:
        return self.folder.resolve() / f"{self.recipe.name}.toml"

    def _check_rows(self) -> None:
        rows, least = len(self.split.rows), self.recipe.data.min_rows
        starts = [member.reader.backbone for member in self.recipe.members.values()]
        raw = self.recipe.size != "smoke" and not all(map(home.find_model, starts))
        if raw and rows < least and not (self.folder / runs.RUN).exists():
            raise TweetspanError(
                f"{rows:,} rows are too few for {self.recipe.name}, which starts from an encoder "
                f"that knows no sentiment and needs {least:,}. Use the recipe adapt, or lower "
                "data.min_rows."
            )

    def _check_name(self) -> None:
        record = self.folder / runs.RUN
        if (
            runs.Run.read(record) != self.run
            if record.exists()
            else (self.folder / "model").exists()
        ):
            raise TweetspanError(
                f"A run named {self.folder.name} has other settings or data. Choose another name."
            )


def _not_among(others: Iterable[str], texts: Iterable[str]) -> NDArray[np.bool_]:
    return ~np.isin(hashes.of_texts(texts), hashes.of_texts(others))
