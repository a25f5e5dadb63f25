"""Import what Attributions needs while the user reads another analysis page.

PyTorch, Captum and transformers take seconds to import, and a page that is drawn meanwhile shares
the interpreter with them. So this waits for a pause.
"""

from importlib import import_module
from threading import Timer, main_thread

from tweetspan.runtime.loading import loading

_PAUSE = 3  # seconds since a page was last drawn
_waiting: list[Timer] = []


def attributions() -> None:
    """Call it when a page has been drawn. Once they are imported, it costs nothing."""
    earlier, _waiting[:] = _waiting[:], [timer := Timer(_PAUSE, _import)]
    for one in earlier:
        one.cancel()
    timer.start()


def _import() -> None:
    if main_thread().is_alive():  # or the app is closing
        import_module("tweetspan.explain.attribution")
        for name in "auto.modeling_auto", "bert.modeling_bert":
            loading(import_module)(f"transformers.models.{name}")
