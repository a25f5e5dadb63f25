"""One network loads at a time.

transformers imports its modules lazily and changes torch's default dtype while it builds a model,
and ONNX Runtime's shared allocator must be registered once. The app's sessions are threads.
"""

from collections.abc import Callable
from functools import wraps
from threading import RLock

_LOCK = RLock()


def loading[**P, R](load: Callable[P, R]) -> Callable[P, R]:
    @wraps(load)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with _LOCK:
            return load(*args, **kwargs)

    return locked
