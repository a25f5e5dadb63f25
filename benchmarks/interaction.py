"""The app: the first answer in a browser, then each page's server time, cold and warm.

As in the app, the pages after the first are opened once the background loading has finished.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from measure import charged, seconds, table
from playwright.sync_api import sync_playwright
from streamlit.testing.v1 import AppTest

from tweetspan import recipes
from tweetspan.insights.labelling import LabellingFile
from tweetspan.jobs.job import ACTIVE, Job
from tweetspan.jobs.tasks import Extract
from tweetspan.store import hashes, home, labels, stored
from tweetspan.tables import datasets, exports, labelled, submissions
from tweetspan.tables.columns import Choices
from tweetspan.training.config import RunConfig
from tweetspan.types import Post
from tweetspan.ui import preloading

ROWS = 27_000
Action = Callable[[AppTest, int], Any]


def first_answer(model: str) -> float:
    """From opening the page of a server that has just started."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = [sys.executable, "-m", "tweetspan", "app", "--port", str(port)]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with (
        sync_playwright() as playwright,
        subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            while socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.05)
            start = time.perf_counter()
            page.goto(f"http://127.0.0.1:{port}/?model={model}", wait_until="commit")
            page.get_by_test_id("answer").wait_for()
            return time.perf_counter() - start
        finally:
            server.kill()


def timed(script: str, query: dict[str, str], action: Action) -> tuple[float, float]:
    """Milliseconds to open it, and for the median of seven interactions."""
    app = AppTest.from_file(home.BUNDLE / "app.py", default_timeout=300).switch_page(script)
    app.query_params.update({"model": "fast"} | query)
    cold = seconds(app.run)
    warm = [seconds(action(app, turn).run) for turn in range(7)]
    assert not app.exception and not app.error, (script, app.exception, app.error)
    return 1000 * cold, 1000 * median(warm)


def analysed(file: Path) -> str:
    """Put it on Your tweets and on Label. Returns its job's name."""
    content, choices = file.read_bytes(), Choices(columns={"sentiment": ""})
    LabellingFile.keep(content, file.name, choices)
    weights = stored.manifest(home.model("fast")).hash
    job = Extract(
        name=file.name,
        content=hashes.of_bytes(content),
        choices=choices,
        model="fast",
        weights=weights,
    ).start(content)
    while job.state().status in ACTIVE:
        time.sleep(0.5)
    return job.name


def while_training(data: Path, action: Action) -> Sequence[float]:
    """The home page's time with each model, while a job trains the ensemble's readers."""
    order = RunConfig.read(recipes.load("ensemble"), data / "valid.csv")
    job = Job(order.folder)
    job.start(order.arguments(), prepare=order.freeze)
    try:
        while not job.state().share:
            assert job.state().status in ACTIVE, job.log_tail()
            time.sleep(0.5)
        return [timed("app.py", {"model": name}, action)[1] for name in home.shipped()]
    finally:
        job.cancel()


def main(data: Path) -> None:
    opened = {name: [first_answer(name) for _ in range(5)] for name in home.shipped()}
    tweets = [t for name in ("train.csv", "valid.csv") for t in labelled.read(data / name).tweets]
    rows = [
        [f"t{number}", t.text, t.text[slice(*t.span)], t.sentiment]
        for number, t in enumerate(islice(cycle(tweets), ROWS))
    ]
    content = exports.to_bytes("jsonl", ["textID", "text", "selected_text", "sentiment"], rows)
    datasets.remember(content, "train.jsonl")
    big, typed = {"set": "competition", "model": "ensemble"}, {"on": "typed"}
    own = big | {"predictions": "mine.csv", "answer": "kaggle"}
    whole = exports.to_bytes("csv", ["textID", "selected_text"], (row[:2] for row in rows[:4000]))
    submissions.keep(whole, "mine.csv")
    file = analysed(data / "valid.csv")
    texts = [tweet.text for tweet in charged(data / "valid.csv")]

    def typing(app: AppTest, turn: int) -> Any:
        return app.text_input(key="text").set_value(texts[turn])

    def opening(app: AppTest, turn: int) -> Any:
        return [button for button in app.button if button.label == "Inspect"][turn].click()

    def setting(kind: str, key: str | int, *values: object) -> Action:
        def act(app: AppTest, turn: int) -> Any:
            found = getattr(app.main, kind)
            return (found(key=key) if isinstance(key, str) else found[key]).set_value(
                values[turn % len(values)]
            )

        return act

    def labelling(app: AppTest, turn: int) -> Any:
        """What the editor's key does, which AppTest cannot press."""
        [to_label] = LabellingFile.every()
        text = next(iter(app.session_state[f"queue-{to_label.folder.name}"]))
        labels.add([labels.Entry.new("labelled", Post(text, "neutral"))])
        return app

    def again(app: AppTest, turn: int) -> Any:
        return app

    viewing = setting("button_group", "view", "Compare", "Themes")
    cases: dict[str, tuple[str, dict[str, str], Action]] = {
        "Home: a new tweet": ("app", {}, typing),
        "Home with `ensemble`": ("app", {"model": "ensemble"}, typing),
        "Themes, the sample: another view": ("themes", {"file": "sample"}, viewing),
        "Themes, `valid.csv`: another view": ("themes", {"file": file}, viewing),
        "The same: another ranking of phrases": (
            "themes",
            {"file": file, "view": "Phrases"},
            setting("button_group", "ranking", "count", "lean"),
        ),
        "Your tweets": ("tweets", {}, again),
        "Label: the next text": ("label", {}, labelling),
        f"Errors, {ROWS:,} rows: a filter": (
            "errors",
            big,
            setting("selectbox", "kind", "too long", "disjoint"),
        ),
        "The same: a search": ("errors", big, setting("text_input", "search", "sad", "the", ":(")),
        "The same: a row": ("errors", big, opening),
        "The same: a slice": (
            "errors",
            big | {"tab": "Slices"},
            setting("selectbox", "by", "span share", "length"),
        ),
        "The same: the sentiment's mistakes": (
            "errors",
            big | {"tab": "Sentiment", "model": "fast"},
            setting("text_input", "search", "sad", "the", ":("),
        ),
        "The same: 4,000 of your own predictions": (
            "errors",
            own,
            setting("selectbox", "kind", "too long", "exact"),
        ),
        f"Candidates, {ROWS:,} rows: a row": (
            "candidates",
            big,
            setting("number_input", "row", 2, 3, 4),
        ),
        f"Reranker, {ROWS:,} rows: a slider": (
            "reranker",
            big,
            setting("slider", 0, 0.1, 0.5, 0.9),
        ),
        "Heatmaps: a new tweet": ("heatmaps", typed, typing),
        "Attributions: a new tweet": ("attributions", typed, typing),
        "Attributions with `ensemble`": ("attributions", typed | {"model": "ensemble"}, typing),
        "Runs": ("runs", {}, again),
        "Data": ("data", {}, again),
        "Lab: the vocabulary size": ("lab", {}, setting("slider", 0, 200, 600, 1000)),
        "Lab: the temperature": ("lab", {"step": "Inside"}, setting("slider", 0, 0.5, 1.0)),
    }
    found = {}
    for name, (page, query, action) in cases.items():
        found[name] = timed("app.py" if page == "app" else f"pages/{page}.py", query, action)
        if len(found) == 1:
            preloaded = seconds(preloading.thread().join)
    for name, waits in opened.items():
        print(
            f"With `{name}`, the first answer shows {median(waits):.1f} s after a freshly started "
            f"app is opened ({min(waits):.1f} to {max(waits):.1f} s over {len(waits)} starts)."
        )
    print(f"Loading in the background then takes {preloaded:.0f} s.\n")
    print(
        table(
            ["", "First opening", "Warm"],
            ([n, f"{c:,.0f} ms", f"{w:,.0f} ms"] for n, (c, w) in found.items()),
        )
    )
    idle = [warm for _, warm in list(found.values())[:2]]
    busy = zip(home.shipped(), idle, while_training(data, typing), strict=True)
    print(
        table(
            ["Home, while a run trains", "Warm", "Against idle"],
            ([f"`{n}`", f"{b:,.0f} ms", f"{b / i:.1f}x"] for n, i, b in busy),
        )
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
