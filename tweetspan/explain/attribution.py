"""Which tokens, words or characters made one part of a model give its answer."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from captum.attr import FeatureAblation, InputXGradient, IntegratedGradients
from torch import Tensor

from tweetspan.errors import TweetspanError, unknown
from tweetspan.explain import METHODS, TARGETS, functions
from tweetspan.explain.functions import Function
from tweetspan.models.stackers import Stacker
from tweetspan.pipeline import Model
from tweetspan.pipeline.trace import Trace
from tweetspan.runtime import backends
from tweetspan.spans.pieces import Floats, Ints, Passage
from tweetspan.spans.shift import shift
from tweetspan.store import stored
from tweetspan.types import Sentiment

TOLERANCE = 0.05  # of Integrated Gradients' sum, against the change that it should add up to
_STEPS = (16, 48, 128, 256, 768)
_OF_THE_SPAN = ("span", "start", "end")
_BATCH = 32
_DELETIONS, _SHUFFLES = (1, 2, 3, 5), 4
_CUDNN = threading.Lock()


@dataclass(frozen=True, slots=True)
class Share:
    text: str
    start: int  # in the untouched text; for a token, those of its word
    end: int
    score: float  # above 0: it raises the probability


@dataclass(frozen=True, slots=True)
class Deletion:
    """The probability once this many words are blanked: the highest scored, or any."""

    words: int
    best_first: float
    at_random: float


@dataclass(frozen=True, slots=True)
class Explanation:
    model: str
    part: str
    method: str
    target: str
    sentiment: Sentiment
    selected_text: str
    start: int
    end: int
    probability: float  # what this part gives the target; its logarithm is explained
    tokens: list[Share]  # characters, for a stacker
    words: list[Share]
    steps: int | None  # of Integrated Gradients, and the relative error that they left
    error: float | None
    deletion: list[Deletion]


def quickest(model: Model, target: str) -> str:
    """The first small reader, if it has one. It is explained 15 times as soon as a base one."""
    able = parts(model, target)
    owner = model.detector if model.detector and target == "sentiment" else model
    folders = {entry.folder: stored.part(owner.folder, entry) for entry in owner.parts}
    small = (p for p in able if p in folders and backends.runs_on_one_core(folders[p], "cpu"))
    return next(small, able[0])


def parts(model: Model, target: str) -> list[str]:
    """Those that can be explained, by name."""
    if target not in ("sentiment", "opinion"):
        return [entry.folder for entry in model.parts if entry.role != "reranker"]
    owner = model.detector or model
    members = owner.manifest.recipe.members
    return [
        entry.folder
        for entry in owner.pipeline.detectors()
        if target == "sentiment" or "opinions" in members[entry.name].reader.heads
    ]


def explain(
    model: Model,
    trace: Trace,
    *,
    method: str = "integrated-gradients",
    target: str | None = None,
    candidate: int = 1,  # a span by its rank, or an opinion by its place
    part: str | None = None,
    device: str = "auto",
) -> Explanation:
    """The default target is the span, or the sentiment where the text is answered whole."""
    target = target or ("span" if trace.proposals else "sentiment")
    for kind, given, valid in ("method", method, METHODS), ("target", target, TARGETS):
        if given not in valid:
            raise unknown(kind, given, valid)
    start, end, sentiment = _subject(model, trace, target, candidate)
    owner = model.detector if model.detector and target == "sentiment" else model
    able = parts(model, target)
    if (part := part or able[0]) not in able:
        raise unknown("part", part, able)
    folder = stored.part(owner.folder, next(e for e in owner.parts if e.folder == part))
    module, aligner = functions.load(folder, owner.manifest.hash, device)

    passage = _passage(trace, target, candidate)
    pieces, offset, text = passage.pieces, passage.offset, trace.prediction.text
    starts, ends = np.array([[start], [end]]) - offset
    if isinstance(module, Stacker):
        [item, *_] = model.pipeline.stacker_inputs(trace.proposals[candidate - 1].outputs)
        if model.manifest.shifted and trace.prediction.answer == "words":
            starts, ends = shift(pieces.text, starts, ends)  # a stacker points at the label's place
        function = functions.of_stacker(
            module, item, pieces, target, (int(starts[0]), int(ends[0]) - 1)
        )
    else:
        assert aligner
        [first], [last] = pieces.covering(starts, ends)
        if target in _OF_THE_SPAN:
            first, last = trace.proposals[candidate - 1].first, trace.proposals[candidate - 1].last
        function = functions.of_reader(module, aligner, pieces, sentiment, target, (first, last))

    with _backward_allowed(function):
        by_unit, by_piece, steps, error = _attribute(function, method, len(pieces))
    places = (np.column_stack([pieces.starts, pieces.ends]) + offset).tolist()
    tokens = []
    for unit in np.flatnonzero(function.owners >= 0).tolist():
        low, high = (
            places[function.owners[unit] - 1] if aligner else (offset + unit, offset + unit + 1)
        )
        tokens.append(Share(function.labels[unit], low, high, float(by_unit[unit])))
    deletion = _deletion(function, by_piece)
    return Explanation(
        model=owner.name,
        part=part,
        method=method,
        target=target,
        sentiment=sentiment,
        selected_text=text[start:end],
        start=start,
        end=end,
        probability=deletion[0].best_first,
        tokens=tokens,
        words=[
            Share(text[a:b], a, b, s) for (a, b), s in zip(places, by_piece.tolist(), strict=True)
        ],
        steps=steps,
        error=error,
        deletion=deletion,
    )


def _subject(model: Model, trace: Trace, target: str, number: int) -> tuple[int, int, Sentiment]:
    """The characters and the sentiment of what is to be explained."""
    found = trace.prediction
    if not found.candidates:
        raise TweetspanError("The text is empty, so there is nothing to explain.")
    if target in _OF_THE_SPAN and not trace.proposals:
        raise TweetspanError("A neutral text is answered whole, by rule. Explain its sentiment.")
    if target == "opinion" and not found.opinions:
        why = "finds no opinion in this text" if model.finds_opinions else "has no opinion head"
        raise TweetspanError(f"{model.name} {why}.")
    choices = found.opinions if target == "opinion" else found.candidates
    if not 1 <= number <= len(choices):
        raise TweetspanError(f"The candidate is a number from 1 to {len(choices)}.")
    chosen = choices[number - 1]
    return chosen.start, chosen.end, getattr(chosen, "sentiment", found.sentiment)


def _passage(trace: Trace, target: str, number: int) -> Passage:
    passages = trace.reading.detection.passages
    if target == "opinion":
        start = trace.prediction.opinions[number - 1].start
        return min(passages, key=lambda p: abs(p.offset + len(p.pieces.text) / 2 - start))
    return trace.proposals[number - 1].outputs.passage if trace.proposals else passages[0]


def _attribute(
    function: Function, method: str, pieces: int
) -> tuple[Floats, Floats, int | None, float | None]:
    """Scores by unit and by piece. A word's occlusion is not the sum of its tokens'."""
    embedded, owners, steps, error = function.embedded.detach(), function.owners, None, None
    if method == "occlusion":
        by_unit, by_word = (
            _occlude(function, np.arange(len(owners))),
            _occlude(function, owners + 1),
        )
        by_piece = np.zeros(pieces + 2)
        by_piece[owners + 1] = by_word
        return by_unit, by_piece[2:], None, None
    if method == "gradient-x-input":
        shares = InputXGradient(function.call).attribute(embedded.requires_grad_())
    else:
        change = float(function.call(torch.cat([function.blank, embedded])).diff())
        for steps in _STEPS:
            shares = _integrated(function, embedded, steps)
            error = abs(float(shares.sum()) - change) / max(abs(change), 1e-6)
            if error < TOLERANCE:
                break
    by_unit = shares[0].sum(-1).detach().cpu().numpy()
    return by_unit, np.bincount(owners + 1, by_unit, pieces + 2)[2:].astype(float), steps, error


def _integrated(function: Function, embedded: Tensor, steps: int) -> Tensor:
    """The sum of the path's two halves, which can be taken at once."""

    def between(ends: tuple[Tensor, Tensor]) -> Tensor:
        return IntegratedGradients(function.call).attribute(
            *ends, n_steps=steps // 2, internal_batch_size=_BATCH
        )

    middle = (embedded + function.blank) / 2
    return torch.add(*_side_by_side(between, [(middle, function.blank), (embedded, middle)]))


def _side_by_side[T](run: Callable[[T], Tensor], halves: Sequence[T]) -> list[Tensor]:
    """The app keeps PyTorch to one thread, which leaves a core to use."""
    with ThreadPoolExecutor(len(halves) if torch.get_num_threads() == 1 else 1) as pool:
        return list(pool.map(run, halves))


def _occlude(function: Function, groups: Ints) -> Floats:
    mask = function.tensor(np.unique(groups, return_inverse=True)[1])[None, :, None]
    shares = FeatureAblation(function.call).attribute(
        function.embedded, function.blank, feature_mask=mask, perturbations_per_eval=_BATCH
    )
    return shares[0, :, 0].cpu().numpy()


def _deletion(function: Function, scores: Floats) -> list[Deletion]:
    rng = np.random.default_rng(0)
    orders = [np.argsort(-scores), *(rng.permutation(len(scores)) for _ in range(_SHUFFLES))]
    counts = [count for count in _DELETIONS if count <= len(scores)]
    gone: list[Ints | list[int]] = [
        [],
        *(order[:count] + 1 for count in counts for order in orders),
    ]
    kept = function.tensor(np.array([~np.isin(function.owners, pieces) for pieces in gone]))
    halves = (function.embedded * kept[..., None]).chunk(2)
    whole, *rest = torch.cat(_side_by_side(function.call, halves)).exp().tolist()
    table = np.reshape(rest, (len(counts), -1))
    return [Deletion(0, whole, whole)] + [
        Deletion(count, float(row[0]), float(row[1:].mean()))
        for count, row in zip(counts, table, strict=True)
    ]


@contextmanager
def _backward_allowed(function: Function) -> Iterator[None]:
    """cuDNN refuses an RNN's backward pass in eval mode, and its switch is global."""
    if function.embedded.is_cuda:
        with _CUDNN, torch.backends.cudnn.flags(enabled=False):
            yield
    else:
        yield
