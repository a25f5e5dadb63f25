"""The page Label, in Chromium."""

import csv
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from browsing import TIMEOUT, serve, settle, uploaders
from playwright.sync_api import expect
from samples import make_tweets

from tweetspan.store import labels
from tweetspan.tables import exports
from tweetspan.types import Post

# The real app, but adapting rehearses few texts, which would take most of a minute.
QUICK_APP = """
from tweetspan import cli, recipes

load, quick = recipes.load, recipes.load("adapt", "smoke", ["adapt.rehearsed=16"])
recipes.load = lambda name, *more: quick if name == "adapt" else load(name, *more)
cli.main()
"""
AWKWARD = "😡 <img src=x onerror=alert(1)> late, so late $5 *again*"
NEXT_TEXT = """async () => {
    const text = document.querySelector("[data-testid=editor-text]"), before = text.textContent;
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", bubbles: true}));
    do await new Promise(requestAnimationFrame);
    while (text.textContent === before || !text.querySelector("[data-word]"));
    return performance.now() - start;
}"""


@pytest.fixture
def app(home, free_port):
    """Each use starts the app again, on the same folder."""

    def started():
        shutil.rmtree(home.parent / ".streamlit", ignore_errors=True)
        (home.parent / "quick_app.py").write_text(QUICK_APP)
        yield from serve(["quick_app", "app", "--port"], home.parent, free_port)

    return contextmanager(started)


@pytest.fixture
def tab(browser, free_port):
    with browser.new_context(base_url=f"http://127.0.0.1:{free_port}") as context:
        context.set_default_timeout(TIMEOUT)
        yield context.new_page()


def upload(page, path, texts):
    exports.write(path, ["text"], [[text] for text in texts])
    page.goto("/label")
    uploaders(page).first.set_input_files(path)
    page.get_by_role("button", name="Start labelling").click()
    expect(shown(page).locator("[data-word]").first).to_be_visible()


def shown(page):
    return page.get_by_test_id("editor-text")


def expect_count(page, count):
    expect(page.get_by_test_id("count").locator("b")).to_have_text(f"{count} labelled")


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return Path(started.value.path()).read_text(encoding="utf-8-sig")


def test_label_ten_restart_adapt_and_predict(app, tab, tmp_path):
    texts = list(dict.fromkeys(tweet.text for tweet in make_tweets(30)))
    with app():
        upload(tab, tmp_path / "mine.jsonl", texts)
        seen = []
        for count in range(1, 10):
            seen.append(shown(tab).text_content())
            tab.evaluate(NEXT_TEXT)
            expect_count(tab, count)
    seen.append(shown(tab).text_content())
    tab.keyboard.press("3")
    tab.keyboard.press("Enter")  # while the app is down
    expect(tab.get_by_text("1 not saved yet")).to_be_visible()
    eleventh = shown(tab).text_content()

    with app():
        tab.reload()
        expect_count(tab, 10)
        assert list(labels.current()) == seen
        assert labels.current()[seen[-1]].post.sentiment == "positive"
        assert shown(tab).text_content() == eleventh

        tab.get_by_role("button", name="Adapt on 10 labels").click()
        tab.get_by_role("button", name="Run the file again").click(timeout=180_000)
        expect(tab.get_by_text("Sentiment: too close")).to_contain_text("on 2 held-out rows")
        rows = list(csv.DictReader(download(tab, "CSV").splitlines()))
        assert [row["text"] for row in rows] == texts
        assert all(row["span_text"] and row["span_text"] in row["text"] for row in rows)

        tab.get_by_role("button", name="Try it on a tweet").click()
        expect(tab.get_by_test_id("answer").locator("mark")).to_contain_text("awful")
        assert tab.get_by_role("combobox", name="Model").input_value().startswith("mine-10-")


def test_select_words_undo_use_a_second_tab_and_exchange(app, tab, tmp_path):
    with app():
        upload(tab, tmp_path / "one.jsonl", [AWKWARD])
        assert shown(tab).text_content() == AWKWARD
        other = tab.context.new_page()
        other.goto(tab.url)
        expect(shown(other)).to_have_text(AWKWARD)

        tab.keyboard.press("1")
        shown(tab).get_by_text("late", exact=True).last.hover()
        tab.mouse.down()
        shown(tab).get_by_text("so", exact=True).hover()
        tab.mouse.up()
        expect(shown(tab).locator("mark")).to_have_text("so late")
        tab.keyboard.press("Shift+ArrowRight")
        tab.keyboard.press("Enter")
        expect_count(tab, 1)
        second = Post(AWKWARD, "negative", (AWKWARD.rindex("late"), AWKWARD.rindex("late") + 4))
        assert labels.current()[AWKWARD].post == second
        expect(tab.get_by_test_id("label")).to_contain_text(AWKWARD)

        settle(tab)
        tab.get_by_role("button", name="Change").click()
        expect(shown(tab).locator("mark")).to_have_text("late")
        for key in "2", "Escape", "Enter":
            tab.keyboard.press(key)
        expect(tab.get_by_test_id("label")).to_contain_text("Neutral")
        other.reload()
        other.get_by_role("button", name="Undo").click()
        expect(other.get_by_test_id("label")).to_contain_text("Negative")
        assert labels.current()[AWKWARD].post == second

        written = json.loads(download(tab, "doccano"))
        assert written["entities"] == [[second.span[0] + 1, second.span[1] + 1, "negative"]]
        (path := tmp_path / "back.jsonl").write_text(
            "\n".join(map(json.dumps, [written, {"text": "lovely crew", "cats": ["positive"]}]))
        )
        tab.get_by_text("Add a file, or import labels").click()
        tab.get_by_role("tab", name="Import").click()
        uploaders(tab).last.set_input_files(path)
        tab.get_by_role("button").get_by_text("Import", exact=True).click()
        expect(tab.get_by_text("1 new label(s) from doccano. Already here: 1")).to_be_visible()
        expect_count(tab, 2)
