"""Stages that learn from readers' outputs: pseudo-labelling, stackers and rerankers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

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
from tweetspan.training.outputs import OutputCache
from tweetspan.training.progress import Report
from tweetspan.training.readers import ReaderJob
from tweetspan.training.stages import Stage
from tweetspan.types import Sentiment, Tweet


def pseudo_labelled(
    cache: OutputCache,
    jobs: dict[stored.Entry, ReaderJob],
    rows: Sequence[tuple[str, Sentiment | None]],
) -> dict[stored.Entry, ReaderJob]:
    """The same jobs, each with the texts that its own fold's readers label confidently.

    Another fold's readers trained on this fold's test rows, and would leak them through the labels.
    A reader of all the rows has no fold, and learns from the readers that ship.
    """
    result: dict[stored.Entry, ReaderJob] = {}
    for fold in {entry.fold for entry in jobs}:
        pipeline = cache.pipeline(schema.Decoder(), fold)
        extra = [
            Tweet(p.text, p.sentiment, (p.start, p.end))
            for chunk in batched(rows, 1024)
            for p in (trace.prediction for trace in pipeline.run(chunk, cache.answer))
            if p.candidates
            and p.candidates[0].scores["probability"] > cache.recipe.data.pseudo_confidence
        ]
        cache.save()
        labellers = tuple(cache.stages[entry] for entry in pipeline.networks.entries)
        result |= {
            entry: replace(job, tweets=job.tweets + extra, labellers=labellers)
            for entry, job in jobs.items()
            if entry.fold == fold
        }
    return {entry: result[entry] for entry in jobs}


def stage(cache: OutputCache, settings: schema.Stacker | schema.Reranker) -> Stage:
    if isinstance(settings, schema.Stacker):
        return Stage.of("stacker", settings, *_inputs(cache))
    backbone, propose = Backbone.find(settings).identity(), cache.recipe.decoder.propose
    # Only with unequal seeds does weighting by member change the candidates that it learns from.
    seeds = [cache.recipe.members[name].seeds for name in cache.recipe.folded()]
    uneven = seeds if len(set(seeds)) > 1 else []
    return Stage.of("reranker", settings, backbone, propose, *_inputs(cache), *uneven)


def train(
    stage: Stage,
    cache: OutputCache,
    settings: schema.Stacker | schema.Reranker,
    device: torch.device,
    report: Report,
) -> None:
    module: Stacker | Reranker
    with stage.turn(device):
        if stage.done:
            return
        if isinstance(settings, schema.Stacker):
            backbone, part = None, stored.Part(stacker=settings, members=len(cache.recipe.folded()))
            rows = _stacker_examples(cache)
            torch.manual_seed(settings.fit.seed)
            module = Stacker(settings, part.members)
        else:
            backbone, part = Backbone.find(settings), stored.Part(reranker=settings)
            rows = examples.for_reranker(
                *_judged_candidates(cache, settings), Aligner(backbone.tokenizer())
            )
            torch.manual_seed(settings.fit.seed)
            module = Reranker(
                backbone.encoder(settings, device, uses_bf16(device, settings.fit)), settings
            )
        stage.train(module, rows, settings.fit, part, backbone, _seen(cache), device, report)


def _stacker_examples(cache: OutputCache) -> Examples:
    items, rows = [], []
    for pipeline, tweets, readings in cache.out_of_fold(schema.Decoder()):
        for tweet, reading in zip(tweets, readings, strict=True):
            example = examples.of_tweet(tweet, cache.split.shifted)
            for outputs in reading.passages:
                if outputs.passage.pieces.text == example.pieces.text:
                    items.append(pipeline.stacker_inputs(outputs)[0])
                    rows.append(example)
    return examples.for_stacker(items, rows)


def _judged_candidates(
    cache: OutputCache, settings: schema.Reranker
) -> tuple[list[RerankerInput], list[float]]:
    """The readers' spans, picked as in prediction, and their Jaccard.

    A classifier also gets any missed label.
    """
    items, jaccards, shifted = [], [], cache.split.shifted
    decoder = schema.Decoder(propose=cache.recipe.decoder.propose)
    for pipeline, tweets, readings in cache.out_of_fold(decoder):
        proposed = pipeline.propose(readings, "words", settings.candidates)
        for tweet, own in zip(tweets, proposed, strict=True):
            right = label(tweet, "words", shifted)
            scores = [jaccard(tweet.text[p.start : p.end], right) for p in own]
            items += [
                RerankerInput(p.outputs.passage.pieces, tweet.sentiment, p.first, p.last)
                for p in own
            ]
            jaccards += scores
            if settings.kind == "classifier" and scores and max(scores) < 1:
                example = examples.of_tweet(tweet, shifted)
                items.append(RerankerInput(example.pieces, tweet.sentiment, *example.span))
                jaccards.append(1.0)
    return items, jaccards


def _inputs(cache: OutputCache) -> list[str]:
    readers = [stage.folder.name for entry, stage in cache.stages.items() if entry.fold is not None]
    return [*readers, *map(data.digest, cache.split.folds)]


def _seen(cache: OutputCache) -> list[Hashes]:
    return [hashes.of_texts(tweet.text for tweet in rows) for rows in cache.split.folds[1:]]
