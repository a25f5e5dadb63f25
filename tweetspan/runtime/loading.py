"""What loading any network needs. Only one loads at a time.

transformers imports its modules lazily and changes torch's default dtype while it builds a model,
and ONNX Runtime's shared allocator must be registered once. The app's sessions are threads.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec
from threading import RLock

_LOCK = RLock()


@cache
def has_onnx_runtime() -> bool:
    if not (found := find_spec("onnxruntime") is not None):
        print(
            "Answering with PyTorch. Python 3.14 is faster, as ONNX Runtime has a build for it.",
            file=sys.stderr,
        )
    return found


def loading[**P, R](load: Callable[P, R]) -> Callable[P, R]:
    @wraps(load)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with _LOCK:
            return load(*args, **kwargs)

    return locked
