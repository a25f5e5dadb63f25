"""Which readers teach which: from a recipe's `teacher` settings to its students' jobs."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from tweetspan.recipes import schema
from tweetspan.store import home, stored
from tweetspan.store.hashes import Hashes
from tweetspan.training.config import RunConfig
from tweetspan.training.data import Split
from tweetspan.training.distillation.teachers import Teacher
from tweetspan.training.stages import Jobs, Stage, reader_jobs

Schooled = Mapping[str, Mapping[stored.Entry, Stage]]  # by recipe


def jobs(recipe: schema.Recipe, split: Split) -> Jobs:
    """What a recipe must train in order to teach."""
    every = reader_jobs(recipe, split)
    return {entry: every[entry] for entry in stored.teaching(recipe, list(every))}


def assign(students: Jobs, order: RunConfig, schooled: Schooled) -> Jobs:
    """The same jobs, each with its teachers and the texts that they label."""
    result = dict(students)
    for entry, job in students.items():
        if job.member.teacher and (teachers := _teachers(job.member.teacher, order, schooled)):
            texts = order.taught[: max(teacher.rows for teacher in teachers)]
            result[entry] = replace(job, teachers=tuple(teachers), unlabelled=texts)
    return result


def _teachers(settings: schema.Teacher, order: RunConfig, schooled: Schooled) -> list[Teacher]:
    def members(parts: dict[stored.Entry, Path], seed: int, seen: Hashes, rows: int) -> None:
        for name in dict.fromkeys(entry.name for entry in parts):
            readers = tuple(part for entry, part in parts.items() if entry.name == name)
            found.append(Teacher(readers, seed, seen, min(rows, len(order.taught))))

    found: list[Teacher] = []
    if settings.model:
        folder = home.model(settings.model)
        manifest = stored.manifest(folder)
        entries = stored.teaching(manifest.recipe, manifest.parts)
        members(
            {entry: stored.part(folder, entry) for entry in entries},
            manifest.recipe.data.split_seed,
            stored.seen(folder),
            settings.rows or len(order.taught),
        )
    for name, rows in settings.recipes.items():
        if trained := schooled.get(name):
            parts = {entry: stage.part for entry, stage in trained.items()}
            seen = np.concatenate([stage.seen() for stage in trained.values()])
            members(parts, order.recipe.data.split_seed, seen, rows)
    return found
