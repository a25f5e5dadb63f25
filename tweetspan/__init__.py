"""Find the words that carry a tweet's sentiment.

>>> model = tweetspan.load("fast")
>>> [prediction] = model.predict(["my day was awful, sorry"])
"""

from typing import TYPE_CHECKING, Any

from tweetspan.errors import TweetspanError
from tweetspan.types import Candidate, Prediction

if TYPE_CHECKING:
    from tweetspan.pipeline import Model, load

__all__ = ["Candidate", "Model", "Prediction", "TweetspanError", "load"]
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    if name in ("Model", "load"):  # on first use, so that the command line starts at once
        from tweetspan import pipeline

        return getattr(pipeline, name)
    raise AttributeError(f"module 'tweetspan' has no attribute {name!r}")
