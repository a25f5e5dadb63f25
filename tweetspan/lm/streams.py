"""Cut one long stream of tokens into batches whose rows continue from batch to batch."""

from dataclasses import dataclass

import numpy as np

from tweetspan.errors import TweetspanError
from tweetspan.spans.pieces import Ints


@dataclass(frozen=True, slots=True)
class Stream:
    windows: Ints  # (sequence, length + 1): the inputs, and then one token more

    @classmethod
    def of(cls, ids: Ints, length: int) -> "Stream":
        starts = np.arange(0, len(ids) - length - 1, length)
        return cls(ids[starts[:, None] + np.arange(length + 1)])

    def split(self, share: float = 0.8) -> tuple["Stream", "Stream"]:
        cut = int(len(self.windows) * share)
        if not 0 < cut < len(self.windows):
            raise TweetspanError(
                "This text is too short to train on. Add to it, or read less at once."
            )
        return Stream(self.windows[:cut]), Stream(self.windows[cut:])

    def continuing(self, size: int) -> list[Ints]:
        """Batches of sequence numbers. Row i of each follows row i of the one before."""
        size = min(size, len(self.windows))
        count = len(self.windows) // size
        return list(np.arange(count * size).reshape(size, count).T)

    def in_order(self, size: int) -> list[Ints]:
        return np.split(np.arange(len(self.windows)), range(size, len(self.windows), size))

    def baseline(self, last_only: bool) -> tuple[int, int]:
        """How often the commonest target is right, and out of how many."""
        targets = self.windows[:, -1] if last_only else self.windows[:, 1:].ravel()
        return int(np.bincount(targets).max()), len(targets)
