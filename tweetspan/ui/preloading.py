"""Import what Attributions needs while the user reads another analysis page."""

from functools import cache
from importlib import import_module
from threading import Thread

from tweetspan.runtime.loading import loading


@cache
def attributions() -> None:
    """Once a process. PyTorch, Captum and transformers take seconds to import."""
    Thread(target=_import).start()


def _import() -> None:
    import_module("tweetspan.explain.attribution")
    for name in "auto.modeling_auto", "bert.modeling_bert":
        loading(import_module)(f"transformers.models.{name}")
