"""Once the first page is drawn, a thread loads what the others would make a person wait for."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module

NAME = "preload"
_IMPORTING = threading.Lock()


@cache
def thread() -> threading.Thread:
    """Started once. It only fills caches, so a page that comes sooner loads for itself."""
    log = logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context")
    log.addFilter(lambda record: record.threadName != NAME)  # that its spinners have no page
    started = threading.Thread(target=_run, name=NAME)
    _IMPORTING.acquire()
    started.start()
    return started


def wait_for_imports() -> None:
    """Plotly and SciPy look for pandas and torch in `sys.modules`, and fail on half of one."""
    with _IMPORTING:
        pass


def _run() -> None:
    try:
        for library in "pandas", "torch":
            import_module(library)
    finally:
        _IMPORTING.release()
    steps: list[Callable[[], None]] = [
        _errors,
        _models,
        _attributions,
        _themes,
        _labelling,
        _sentiments,
    ]
    for step in steps:
        if threading.main_thread().is_alive():  # or the app is stopping, and waits for this
            with suppress(Exception):  # the page that needs it meets the same error, and says so
                step()


def _errors() -> None:
    from tweetspan.store import home
    from tweetspan.tables import datasets
    from tweetspan.ui import studies

    for name in datasets.labelled_sets().keys() & {"sample", "competition"}:
        for model in home.shipped():
            studies.answered(studies.source(name), model).study("words")


def _models() -> None:
    from tweetspan.store import backbones, home, stored
    from tweetspan.ui import shell

    shell.named_model("fast", "auto", thorough=True)
    if not backbones.missing(stored.manifest(folder := home.model("ensemble")), folder):
        shell.named_model("ensemble", "auto")


def _attributions() -> None:
    from tweetspan.explain import attribution
    from tweetspan.ui import shell, widgets

    model = shell.named_model("fast", "auto")
    attribution.explain(model, model.trace(widgets.FIRST_TWEET), method="gradient-x-input")


def _sentiments() -> None:
    from tweetspan.tables import datasets
    from tweetspan.ui import sentiments, shell, studies

    for name in datasets.labelled_sets().keys() & {"sample", "competition"}:
        sentiments.begun(studies.source(name), shell.named_model("fast", "auto"))


def _themes() -> None:
    from tweetspan.ui import files

    files.result(None).themes()


def _labelling() -> None:
    from tweetspan.insights.labelling import LabellingFile
    from tweetspan.ui import shell
    from tweetspan.ui.labelling import adapting, cards, choosing

    for file in map(choosing.loaded, LabellingFile.every()[:1]):
        model = shell.named_model(adapting.latest_model(file), "auto")
        cards.picker(file, model).pick(file.posts())
