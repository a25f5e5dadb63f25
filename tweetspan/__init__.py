"""Find the words that carry a tweet's sentiment.

>>> model = tweetspan.load("fast")
>>> [prediction] = model.predict(["my day was awful, sorry"])
"""

import os
from typing import TYPE_CHECKING, Any

from tweetspan.errors import TweetspanError
from tweetspan.types import Candidate, Opinion, Prediction

if TYPE_CHECKING:
    from tweetspan.pipeline import Model, load

__all__ = ["Candidate", "Model", "Opinion", "Prediction", "TweetspanError", "load"]
__version__ = "0.5.0"

# Both are read as the library is imported. ONNX Runtime would store a device id and queue events.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name in ("Model", "load"):  # on first use, so that the command line starts at once
        from tweetspan import pipeline

        return getattr(pipeline, name)
    raise AttributeError(f"module 'tweetspan' has no attribute {name!r}")
