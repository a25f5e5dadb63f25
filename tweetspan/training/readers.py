"""Training one reader: a fold and seed of a member, with its teachers if it has any."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from tweetspan.models import encoders
from tweetspan.models.reader import Reader
from tweetspan.recipes import schema
from tweetspan.runtime import calibration, torch_backend
from tweetspan.runtime.inputs import Question
from tweetspan.runtime.parts import Backbone
from tweetspan.runtime.protocols import Read
from tweetspan.spans.metrics import jaccard
from tweetspan.spans.tokens import Aligner
from tweetspan.store import backbones, hashes, home, stored
from tweetspan.store.hashes import Hashes
from tweetspan.training import data, examples
from tweetspan.training.distillation.students import Distillation, with_drawn_spans
from tweetspan.training.distillation.teachers import TeacherReaders
from tweetspan.training.examples import Example
from tweetspan.training.loop import uses_bf16
from tweetspan.training.progress import Report, Step
from tweetspan.training.stages import Stage
from tweetspan.types import Post, Tweet

_WATCHED = 100  # rows, scored ten times a fit


@dataclass(frozen=True)
class ReaderJob:
    """It is plain enough to hand to another process."""

    member: schema.Member
    tweets: list[Tweet]
    shifted: bool
    whole_neutral: bool
    watched: list[Tweet]  # held-out rows, for the Jaccard curve
    extra: Sequence[Post] = ()
    labellers: tuple[Stage, ...] = ()  # the readers that pseudo-labelled some of the tweets
    distillation: Distillation | None = None

    def stage(self) -> Stage:
        backbone = Backbone.find(self.member.reader).identity()
        inputs: list[object] = [
            backbone,
            data.digest(self.tweets),
            self.shifted,
            self.whole_neutral,
        ]
        inputs += self.distillation.inputs(self._texts) if self.distillation else []
        inputs += [data.digest_posts(self.extra)] if self.extra else []
        return Stage.of("reader", self.member, *inputs)

    def run(self, device: torch.device, report: Report, labelling: Report = lambda _: None) -> None:
        """`labelling` is told how far the teachers have got."""
        settings, fitting, stage = self.member.reader, self.member.fit, self.stage()
        with stage.turn(device):
            if stage.done:
                return
            rows = self._examples(device.type, labelling)
            backbone = Backbone.find(settings)
            torch.manual_seed(fitting.seed)
            reader = Reader(
                backbone.encoder(settings, device, uses_bf16(device, fitting)), settings
            )
            encoders.reinitialise(reader.encoder, settings.reinitialise)
            backbone.inherit_heads(reader)
            aligner = Aligner(backbone.tokenizer(), settings.split_punctuation)
            batches = examples.for_reader(rows, aligner, settings, fitting.seed, self.whole_neutral)
            read = torch_backend.serve(reader, aligner, device)

            def watch(step: Step) -> None:
                if self.watched and step.ends_a_tenth:
                    reader.eval()
                    step = replace(step, jaccard=self._jaccard(read))
                    reader.train()
                report(step)

            part, seen = stored.Part(reader=settings), self._seen()
            passages = [row.pieces for row in rows]
            scales = partial(calibration.input_scales, reader, read, passages, backbone.part)
            stage.train(reader, batches, fitting, part, backbone, seen, device, watch, scales)

    @property
    def _texts(self) -> list[str]:
        return [tweet.text for tweet in self.tweets]

    def _examples(self, device: str, report: Report) -> list[Example]:
        """With one source, its prior is taken off afterwards, in calibration."""
        prior = examples.prior([tweet.sentiment for tweet in self.tweets] if self.extra else [])
        labelled = [examples.of_tweet(tweet, self.shifted, prior) for tweet in self.tweets]
        extra = examples.of_posts(self.extra, self.shifted, self.member.fit.repeats)
        if not self.distillation:
            return labelled + extra
        rows = self.distillation.examples(labelled, self._texts, extra, device, report)
        if self.member.reader.span_heads:
            return with_drawn_spans(rows, self.shifted, self.member.fit.seed)
        return rows

    def _seen(self) -> list[Hashes]:
        rows: list[Tweet | Post] = [*self.tweets, *self.extra]
        seen = [hashes.of_texts(row.text for row in rows), *(one.seen() for one in self.labellers)]
        return seen + (self.distillation.seen() if self.distillation else [])

    def _jaccard(self, read: Read) -> float:
        """Of the span head's likeliest span, against the span that was meant."""
        rows, scores = [examples.of_tweet(tweet, self.shifted) for tweet in self.watched], []
        outputs = read([Question(row.pieces, row.sentiment) for row in rows])
        for row, output in zip(rows, outputs, strict=True):
            best = divmod(int(output.spans(row.sentiment).argmax()), len(row.pieces))
            scores.append(jaccard(row.pieces.excerpt(*best), row.pieces.excerpt(*row.span)))
        return float(np.mean(scores))


type Jobs = dict[stored.Entry, ReaderJob]
type Trained = Mapping[str, Mapping[stored.Entry, Stage]]  # by recipe


def jobs(recipe: schema.Recipe, rows: data.Split) -> Jobs:
    watched = [tweet for tweet in rows.holdout if tweet.sentiment != "neutral"][:_WATCHED]
    found = {}
    for entry in stored.readers(recipe):
        member = recipe.members[entry.name]
        teacher = recipe.teacher_of(entry.name) if entry.fold is None else None
        changes = {"seed": member.fit.seed + 100 * entry.seed + (entry.fold or 0)}
        if teacher:
            changes["epochs"] = teacher.epochs or member.fit.epochs
            changes["batch_size"] = teacher.batch_size or member.fit.batch_size
        fitting = member.fit.model_copy(update=changes)
        one = schema.Member(reader=member.reader, fit=fitting, teacher=teacher)
        tweets, whole = rows.training_rows(entry.fold), bool(rows.whole_neutral)
        found[entry] = ReaderJob(one, tweets, rows.shifted, whole, watched, rows.extra)
    return found


def with_teachers(
    job: ReaderJob, trained: Trained, split_seed: int, unlabelled: Sequence[str]
) -> ReaderJob:
    if not (settings := job.member.teacher):
        return job
    found: list[TeacherReaders] = []

    def add(
        parts: Mapping[stored.Entry, Path], seed: int, seen: Hashes, rows: int, only: bool
    ) -> None:
        for name in dict.fromkeys(entry.name for entry in parts):
            readers = tuple(part for entry, part in parts.items() if entry.name == name)
            found.append(TeacherReaders(readers, seed, seen, min(rows, len(unlabelled)), only))

    if settings.model:
        manifest = stored.verified(folder := home.model(settings.model))
        entries = stored.teachers(manifest.recipe, manifest.parts)
        parts, rows = {e: stored.part(folder, e) for e in entries}, settings.rows or len(unlabelled)
        # What its backbone has trained on, a student must keep even if a teacher knows it by heart.
        seen = np.setdiff1d(stored.seen(folder), backbones.seen(job.member.reader.backbone))
        add(parts, manifest.recipe.data.split_seed, seen, rows, "model" in settings.spans_only)
    for name, rows in settings.recipes.items():
        stages = trained[name]
        seen = np.concatenate([stage.seen() for stage in stages.values()])
        parts = {entry: stage.part for entry, stage in stages.items()}
        add(parts, split_seed, seen, rows, name in settings.spans_only)
    texts = unlabelled[: max(teacher.rows for teacher in found)]
    return replace(job, distillation=Distillation(settings, tuple(found), texts))
