"""Stored predictions: offsets and scores under a hash of each question, with no text or label."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tweetspan.errors import TweetspanError, first_line
from tweetspan.store import hashes, stored
from tweetspan.store.atomic import replacing
from tweetspan.store.hashes import Hashes
from tweetspan.types import ANSWERS, Answer, Candidate, Prediction, Sentiment, Span, Tweet

FILE = "predictions.npz"
DEPTH = 10  # spans kept for a row: its candidates, then those that just missed
NO_FOLD = -1


@dataclass(frozen=True, slots=True)
class Predictions:
    """Each array's first axis is the row. A span that is not there is (0, 0), and a score NaN."""

    model: str  # the hash of its weights
    score_names: list[str]  # "confidence" first
    stage_names: list[str]
    keys: Hashes  # see `hashes.of_questions`
    fold: NDArray[np.int8]  # if only the readers that left this fold out answered
    seen: NDArray[np.bool_]  # whether a part that answered had trained on the text
    spans: NDArray[np.uint16]  # (row, answer, rank, start and end)
    scores: NDArray[np.float16]  # (row, answer, candidate, score)
    stages: NDArray[np.uint16]  # (row, answer, stage, start and end)

    @classmethod
    def of_spans(cls, name: str, tweets: Sequence[Tweet], spans: Sequence[Span]) -> Self:
        """One span for each tweet, under either answer, with no confidence and no stages."""
        shape = len(tweets), len(ANSWERS)
        return cls(
            model=name,
            score_names=["confidence"],
            stage_names=[],
            keys=hashes.of_questions((tweet.text, tweet.sentiment) for tweet in tweets),
            fold=np.full(len(tweets), NO_FOLD, np.int8),
            seen=np.zeros(len(tweets), bool),
            spans=np.broadcast_to(np.array(spans, np.uint16)[:, None, None], (*shape, 1, 2)),
            scores=np.full((*shape, 1, 1), np.nan, np.float16),
            stages=np.zeros((*shape, 0, 2), np.uint16),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def _arrays(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)[3:]}

    def take(self, rows: Any) -> Self:
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    @staticmethod
    def join(parts: Sequence["Predictions"]) -> "Predictions":
        """Of one model. Where several parts answer a question, the first does."""
        arrays = parts[0]._arrays()
        arrays |= {name: np.concatenate([p._arrays()[name] for p in parts]) for name in arrays}
        return replace(parts[0], **arrays).take(np.unique(arrays["keys"], return_index=True)[1])

    def find(self, keys: Hashes) -> NDArray[np.int64]:
        """Each key's row, or -1."""
        rows = dict(zip(self.keys.tolist(), range(len(self)), strict=True))
        return np.array([rows.get(key, -1) for key in keys.tolist()], np.int64)

    def prediction(self, row: int, text: str, sentiment: Sentiment, answer: Answer) -> Prediction:
        candidates, side = [], ANSWERS.index(answer)
        spans, scores = self.spans[row, side].tolist(), self.scores[row, side].tolist()
        for (start, end), values in zip(spans, scores, strict=False):
            named = {n: v for n, v in zip(self.score_names, values, strict=True) if not np.isnan(v)}
            if named:
                sure = named.pop("confidence")
                candidates.append(Candidate(text[start:end], start, end, sure, named))
        return Prediction.of(text, sentiment, tuple(candidates), answer)

    def save(self, path: Path) -> None:
        about = {"format": stored.FORMAT} | {
            f.name: getattr(self, f.name) for f in fields(self)[:3]
        }
        # With the row as the last axis, like values lie together and pack to half the size.
        arrays = {name: np.ascontiguousarray(values.T) for name, values in self._arrays().items()}
        with (
            replacing(path) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_BZIP2) as archive,
        ):
            for name, values in (arrays | {"about": np.array(json.dumps(about))}).items():
                with archive.open(f"{name}.npy", "w") as file:  # a quarter smaller than NumPy's zip
                    np.save(file, values, allow_pickle=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                about = json.loads(str(file["about"]))
                if about.pop("format") <= stored.FORMAT:
                    return cls(**about, **{f.name: file[f.name].T for f in fields(cls)[3:]})
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise TweetspanError(f"{path} is missing or damaged: {first_line(error)}") from None
        raise stored.too_new(path)
