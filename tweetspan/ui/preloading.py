"""Import what Attributions needs while the user reads another analysis page."""

from functools import cache
from importlib import import_module
from threading import Thread

from tweetspan.runtime.loading import loading


@cache
def attributions() -> None:
    """Once a process. PyTorch, transformers and Captum take seconds to import."""
    Thread(target=loading(import_module), args=["tweetspan.explain.attribution"]).start()
