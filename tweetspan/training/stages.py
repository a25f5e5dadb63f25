"""A stage trains one part. Its folder is named by a hash of all that went into it, so a finished
stage is never repeated, by this run or any other, and an interrupted one carries on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from filelock import FileLock
from torch import nn

from tweetspan.models import encoders
from tweetspan.models.reader import Reader
from tweetspan.recipes import schema
from tweetspan.runtime import calibration as steps
from tweetspan.runtime import onnx_backend, parts, torch_backend
from tweetspan.runtime.backends import Question, Read
from tweetspan.runtime.parts import Backbone
from tweetspan.spans.metrics import jaccard
from tweetspan.spans.pieces import split
from tweetspan.spans.tokens import Aligner
from tweetspan.store import hashes, home, stored, weights
from tweetspan.store.atomic import replacing
from tweetspan.store.hashes import Hashes
from tweetspan.training import data, examples
from tweetspan.training.distillation import auxiliary as critic
from tweetspan.training.distillation.teachers import Teacher, pooled
from tweetspan.training.loop import Examples, fit, uses_bf16
from tweetspan.training.progress import Step
from tweetspan.types import Tweet

# Raise a kind's number with any change to code that alters what it learns.
CODE_VERSIONS = {"reader": 1, "stacker": 2, "reranker": 1}

_WATCHED = 100  # rows, scored ten times a fit
Report = Callable[[Step], None]


@dataclass(frozen=True, slots=True)
class Stage:
    folder: Path

    @classmethod
    def of(cls, kind: str, settings: schema.Section, *inputs: object) -> "Stage":
        unimportant: Any = {"fit": {"checkpoint_seconds"}}
        recipe = settings.model_dump(mode="json", exclude=unimportant)
        return cls(
            home.stages() / f"{kind}-{hashes.of_values(CODE_VERSIONS[kind], recipe, *inputs)}"
        )

    @property
    def part(self) -> Path:
        return self.folder / "part"

    @property
    def done(self) -> bool:
        return self.part.exists()

    def seen(self) -> Hashes:
        return stored.seen(self.folder)

    @contextmanager
    def turn(self, device: torch.device) -> Iterator[None]:
        """Runs that need the same stage take turns. Under `accelerate launch`, ranks keep step."""
        ranks = PartialState(cpu=device.type == "cpu")
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / f"lock-{ranks.process_index}")
        with lock:
            ranks.wait_for_everyone()
            yield
            ranks.wait_for_everyone()

    def train(
        self,
        module: nn.Module,
        rows: Examples,
        settings: schema.Fit,
        part: stored.Part,
        backbone: Backbone | None,
        seen: Sequence[Hashes],
        device: torch.device,
        report: Report,
        measure: Callable[[], weights.Weights] = dict,
    ) -> None:
        checkpoint = self.folder / "checkpoint.safetensors"
        seconds = fit(module, rows, settings, checkpoint, device, report)
        if PartialState().is_main_process:
            texts = np.unique(np.concatenate([*seen, *([backbone.seen()] if backbone else [])]))
            weights.save(self.folder / stored.SEEN, {"texts": texts})
            part = part.model_copy(
                update={"seconds": round(seconds, 1), "examples": len(rows.lengths)}
            )
            with replacing(self.part) as scratch:
                parts.save(scratch, module, part, backbone, measure())
            checkpoint.unlink()


@dataclass(frozen=True)
class ReaderJob:
    """One fold and seed of a member. It is small and plain enough to hand to another process."""

    member: schema.Member
    tweets: list[Tweet]
    shifted: bool
    whole_neutral: bool
    watched: list[Tweet]  # held-out rows, for the Jaccard curve
    labellers: tuple[Stage, ...] = ()  # the readers that labelled some of the tweets
    teachers: tuple[Teacher, ...] = ()  # to distil, on the tweets and these texts
    unlabelled: Sequence[str] = ()

    def lessons(self, device: str, report: Report) -> list[examples.Lesson]:
        """Teachers are asked here, unless their opinions are stored."""
        labelled = [examples.lesson(tweet, self.shifted) for tweet in self.tweets]
        if not self.teachers:
            return labelled
        assert self.member.teacher
        known = [Question(row.pieces, row.sentiment) for row in labelled]
        more = [split(text).passages()[0].pieces for text in self.unlabelled]
        opinions = pooled([one.opinions(known, more, device, report) for one in self.teachers])
        if more and (settings := self.member.teacher.critic):
            leans = critic.leans(settings, [pieces.text for pieces in more], device, report)
            guessed = opinions["sentiment"][len(known) :]
            guessed[:] = critic.sway(guessed, leans, [row.pieces for row in labelled], more)
        return examples.taught(
            labelled, more, opinions, self.member.teacher, self.shifted, self.member.fit.seed
        )

    def opinion_folders(self) -> list[Path]:
        """Where `lessons` stores what the teachers and the critic say."""
        folders = [one.folder() for one in self.teachers]
        if self.unlabelled and self.member.teacher and self.member.teacher.critic:
            folders.append(critic.answers_folder(self.member.teacher.critic))
        return folders

    def stage(self) -> Stage:
        backbone = Backbone.find(self.member.reader).identity()
        taught = [*((one.identity(), one.rows) for one in self.teachers), *self.unlabelled]
        if self.unlabelled and self.member.teacher and self.member.teacher.critic:
            taught.append(critic.identity(self.member.teacher.critic))
        return Stage.of(
            "reader",
            self.member,
            backbone,
            data.digest(self.tweets),
            self.shifted,
            self.whole_neutral,
            *taught,
        )

    def run(self, device: torch.device, report: Report) -> None:
        settings, fitting, stage = self.member.reader, self.member.fit, self.stage()
        with stage.turn(device):
            if stage.done:
                return
            backbone = Backbone.find(settings)
            torch.manual_seed(fitting.seed)
            reader = Reader(
                backbone.encoder(settings, device, uses_bf16(device, fitting)), settings
            )
            encoders.reinitialise(reader.encoder, settings.reinitialise)
            backbone.inherit_heads(reader)
            aligner = Aligner(backbone.tokenizer(), settings.split_punctuation)
            lessons = self.lessons(device.type, lambda step: None)
            rows = examples.for_reader(lessons, aligner, settings, fitting.seed, self.whole_neutral)
            seen = [hashes.of_texts([*(tweet.text for tweet in self.tweets), *self.unlabelled])]
            seen += [one.seen() for one in self.labellers] + [one.seen for one in self.teachers]
            read = torch_backend.serve(reader, aligner, device)

            def watch(step: Step) -> None:
                if self.watched and step.ends_a_tenth:
                    reader.eval()
                    step = replace(step, jaccard=self._jaccard(read))
                    reader.train()
                report(step)

            part = stored.Part(reader=settings)
            measure = partial(_steps, reader, read, lessons)
            stage.train(reader, rows, fitting, part, backbone, seen, device, watch, measure)

    def _jaccard(self, read: Read) -> float:
        """Of the span head's likeliest span, against the span that was meant."""
        lessons = [examples.lesson(tweet, self.shifted) for tweet in self.watched]
        scores = []
        for row, reading in zip(
            lessons, read([Question(r.pieces, r.sentiment) for r in lessons]), strict=True
        ):
            best = divmod(int(reading.spans(row.sentiment).argmax()), len(row.pieces))
            scores.append(jaccard(row.pieces.excerpt(*best), row.pieces.excerpt(*row.span)))
        return float(np.mean(scores))


def _steps(reader: Reader, read: Read, lessons: Sequence[examples.Lesson]) -> weights.Weights:
    stride = len(lessons) // steps.TEXTS
    if not (stride and onnx_backend.supports(reader.settings, reader.encoder.config.to_dict())):
        return {}
    return steps.measure(
        reader, lambda: read([Question(r.pieces, None) for r in lessons[::stride]])
    )


Jobs = dict[stored.Entry, ReaderJob]


def reader_jobs(recipe: schema.Recipe, rows: data.Split) -> Jobs:
    watched = [tweet for tweet in rows.holdout if tweet.sentiment != "neutral"][:_WATCHED]
    jobs = {}
    for entry in stored.readers(recipe):
        member = recipe.members[entry.name]
        seed = member.fit.seed + 100 * entry.seed + (entry.fold or 0)
        teacher = recipe.teacher_of(entry.name) if entry.fold is None else None
        epochs = (teacher and teacher.epochs) or member.fit.epochs
        fitting = member.fit.model_copy(update={"seed": seed, "epochs": epochs})
        one = schema.Member(reader=member.reader, fit=fitting, teacher=teacher)
        tweets = rows.training_rows(entry.fold)
        jobs[entry] = ReaderJob(one, tweets, rows.shifted, bool(rows.whole_neutral), watched)
    return jobs
