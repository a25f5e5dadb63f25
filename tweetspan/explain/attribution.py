"""Which tokens, words or characters made one part of a model give its answer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from captum.attr import FeatureAblation, InputXGradient, IntegratedGradients

from tweetspan.errors import TweetspanError, unknown
from tweetspan.explain import METHODS, TARGETS, functions
from tweetspan.explain.functions import Function
from tweetspan.models.stackers import Stacker
from tweetspan.pipeline import Model
from tweetspan.spans.pieces import Floats, Ints
from tweetspan.spans.shift import shift
from tweetspan.store import stored
from tweetspan.types import Answer, Sentiment

TOLERANCE = 0.05  # of Integrated Gradients' sum, against the change that it should add up to
_STEPS = (24, 48, 128, 256, 768)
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


def parts(model: Model, target: str) -> list[str]:
    """Those that can be explained, by name."""
    if target != "sentiment":
        return [entry.folder for entry in model.parts if entry.role != "reranker"]
    owner = model.detector or model
    members = owner.manifest.recipe.members
    readers = (entry for entry in owner.parts if entry.role == "reader")
    return [entry.folder for entry in readers if members[entry.name].reader.sentiment_weight]


def explain(
    model: Model,
    text: str,
    sentiment: str | None = None,
    *,
    method: str = "integrated-gradients",
    target: str | None = None,
    candidate: int = 1,
    part: str | None = None,
    answer: Answer = "words",
    device: str = "auto",
) -> Explanation:
    """The default target is the span, or the sentiment where the text is answered whole."""
    for kind, given, valid in ("method", method, METHODS), ("target", target or "span", TARGETS):
        if given not in valid:
            raise unknown(kind, given, valid)
    model = model.remembering()
    [prediction] = model.predict([text], [sentiment], answer=answer, any_language=True)
    if not prediction.candidates:
        raise TweetspanError("The text is empty, so there is nothing to explain.")
    if not 1 <= candidate <= len(prediction.candidates):
        raise TweetspanError(f"The candidate is a number from 1 to {len(prediction.candidates)}.")
    chosen, feeling = prediction.candidates[candidate - 1], prediction.sentiment
    [work] = model.propose(model.gather([(text, feeling)]), answer)
    target = target or ("span" if work.proposals else "sentiment")
    if target != "sentiment" and not work.proposals:
        raise TweetspanError("A neutral text is answered whole, by rule. Explain its sentiment.")
    owner = model.detector if model.detector and target == "sentiment" else model
    able = parts(model, target)
    if (part := part or able[0]) not in able:
        raise unknown("part", part, able)

    assert owner.folder
    folder = stored.part(owner.folder, next(e for e in owner.parts if e.folder == part))
    module, aligner = functions.load(folder, owner.manifest.hash, device)
    proposal = next(
        (p for p in work.proposals if (p.start, p.end) == (chosen.start, chosen.end)), None
    )
    evidence = next(
        (e for e in work.evidence if proposal and e.passage.pieces is proposal.pieces), None
    )
    passage = evidence.passage if evidence else work.passages[0]
    pieces, offset = passage.pieces, passage.offset
    if isinstance(module, Stacker):
        assert evidence
        item = model.stacker_inputs([(evidence, feeling)])[0][0]
        starts, ends = np.array([[chosen.start], [chosen.end]]) - offset
        if model.manifest.shifted and answer == "words":  # a stacker points at the label's place
            starts, ends = shift(pieces.text, starts, ends)
        edges = int(starts[0]), int(ends[0]) - 1
        function = functions.of_stacker(module, item, pieces, target, edges)
    else:
        assert aligner
        edges = (proposal.first, proposal.last) if proposal else (0, 0)
        function = functions.of_reader(module, aligner, pieces, feeling, target, edges)

    with _backward_allowed(function):
        by_unit, by_piece, steps, error = _attribute(function, method, len(pieces))
    places = np.column_stack([pieces.starts, pieces.ends]) + offset
    tokens = []
    for unit in np.flatnonzero(function.owners >= 0).tolist():
        start, end = (
            places[function.owners[unit] - 1].tolist()
            if aligner
            else (offset + unit, offset + unit + 1)
        )
        tokens.append(Share(function.labels[unit], start, end, float(by_unit[unit])))
    deletion = _deletion(function, by_piece)
    return Explanation(
        model=owner.name,
        part=part,
        method=method,
        target=target,
        sentiment=feeling,
        selected_text=chosen.selected_text,
        start=chosen.start,
        end=chosen.end,
        probability=deletion[0].best_first,
        tokens=tokens,
        words=[
            Share(text[a:b], a, b, s)
            for (a, b), s in zip(places.tolist(), by_piece.tolist(), strict=True)
        ],
        steps=steps,
        error=error,
        deletion=deletion,
    )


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
            shares = IntegratedGradients(function.call).attribute(
                embedded, function.blank, n_steps=steps, internal_batch_size=_BATCH
            )
            error = abs(float(shares.sum()) - change) / max(abs(change), 1e-6)
            if error < TOLERANCE:
                break
    by_unit = shares[0].sum(-1).detach().cpu().numpy()
    return by_unit, np.bincount(owners + 1, by_unit, pieces + 2)[2:].astype(float), steps, error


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
    whole, *rest = function.call(function.embedded * kept[..., None]).exp().tolist()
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
