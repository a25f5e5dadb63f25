"""Stages that learn from readers' outputs: pseudo-labelling, stackers and rerankers."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from tweetspan.evaluation import label
from tweetspan.models.reranker import Reranker
from tweetspan.models.stackers import Stacker
from tweetspan.recipes import schema
from tweetspan.runtime.inputs import RerankerInput
from tweetspan.runtime.parts import Backbone
from tweetspan.spans.metrics import jaccard
from tweetspan.spans.tokens import Aligner
from tweetspan.store import hashes, stored
from tweetspan.store.hashes import Hashes
from tweetspan.training import data, examples
from tweetspan.training.loop import Examples, uses_bf16
from tweetspan.training.outputs import Workbench
from tweetspan.training.stages import ReaderJob, Report, Stage
from tweetspan.types import Sentiment, Tweet


def pseudo_labelled(
    bench: Workbench,
    jobs: dict[stored.Entry, ReaderJob],
    rows: Sequence[tuple[str, Sentiment | None]],
) -> dict[stored.Entry, ReaderJob]:
    """The same jobs, each with the texts that its own fold's readers label confidently.

    Another fold's readers trained on this fold's test rows, and would leak them through the labels.
    """
    texts, sentiments = [text for text, _ in rows], [sentiment for _, sentiment in rows]
    result: dict[stored.Entry, ReaderJob] = {}
    for fold in {entry.fold for entry in jobs}:
        model = bench.model(schema.Decoder(), fold)
        extra = [
            Tweet(p.text, p.sentiment, (p.start, p.end))
            for p in model.predict(texts, sentiments, answer=bench.answer)
            if p.candidates
            and p.candidates[0].scores["probability"] > bench.recipe.data.pseudo_confidence
        ]
        bench.keep()
        labellers = tuple(bench.stages[entry] for entry in model.parts)
        result |= {
            e: replace(jobs[e], tweets=jobs[e].tweets + extra, labellers=labellers)
            for e in model.parts
        }
    return {entry: result[entry] for entry in jobs}


def stage(bench: Workbench, settings: schema.Stacker | schema.Reranker) -> Stage:
    if isinstance(settings, schema.Stacker):
        return Stage.of("stacker", settings, *_inputs(bench))
    return Stage.of("reranker", settings, Backbone.find(settings).identity(), *_inputs(bench))


def train(
    stage: Stage,
    bench: Workbench,
    settings: schema.Stacker | schema.Reranker,
    device: torch.device,
    report: Report,
) -> None:
    module: Stacker | Reranker
    with stage.turn(device):
        if stage.done:
            return
        if isinstance(settings, schema.Stacker):
            backbone, part = None, stored.Part(stacker=settings, members=len(bench.recipe.folded()))
            rows = _stacker_examples(bench)
            torch.manual_seed(settings.fit.seed)
            module = Stacker(settings, part.members)
        else:
            backbone, part = Backbone.find(settings), stored.Part(reranker=settings)
            rows = examples.for_reranker(
                *_judged_candidates(bench, settings), Aligner(backbone.tokenizer())
            )
            torch.manual_seed(settings.fit.seed)
            module = Reranker(
                backbone.encoder(settings, device, uses_bf16(device, settings.fit)), settings
            )
        stage.train(module, rows, settings.fit, part, backbone, _seen(bench), device, report)


def _stacker_examples(bench: Workbench) -> Examples:
    items, lessons = [], []
    for model, tweets, works in bench.second_level_rows(schema.Decoder()):
        found = []
        for tweet, work in zip(tweets, works, strict=True):
            lesson = examples.lesson(tweet, bench.split.shifted)
            for evidence in work.evidence:
                if evidence.passage.pieces.text == lesson.pieces.text:
                    found.append((evidence, lesson.sentiment))
                    lessons.append(lesson)
        items += model.stacker_inputs(found)[0]
    return examples.for_stacker(items, lessons)


def _judged_candidates(
    bench: Workbench, settings: schema.Reranker
) -> tuple[list[RerankerInput], list[float]]:
    """The readers' top spans and their Jaccard. A classifier also gets any missed label."""
    items, jaccards, shifted = [], [], bench.split.shifted
    for model, tweets, works in bench.second_level_rows(
        schema.Decoder(candidates=settings.candidates)
    ):
        for tweet, work in zip(tweets, model.propose(works, "words"), strict=True):
            right = label(tweet, "words", shifted)
            scores = [jaccard(tweet.text[p.start : p.end], right) for p in work.proposals]
            items += [
                RerankerInput(p.pieces, tweet.sentiment, p.first, p.last) for p in work.proposals
            ]
            jaccards += scores
            if settings.kind == "classifier" and scores and max(scores) < 1:
                lesson = examples.lesson(tweet, shifted)
                items.append(RerankerInput(lesson.pieces, tweet.sentiment, *lesson.span))
                jaccards.append(1.0)
    return items, jaccards


def _inputs(bench: Workbench) -> list[str]:
    readers = [stage.folder.name for entry, stage in bench.stages.items() if entry.fold is not None]
    return [*readers, *map(data.digest, bench.split.folds)]


def _seen(bench: Workbench) -> list[Hashes]:
    return [hashes.of_texts(tweet.text for tweet in rows) for rows in bench.split.folds[1:]]
