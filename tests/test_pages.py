"""The pages, run without a browser."""

import json
import re
import shutil
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from samples import make_tweets, write_csv
from streamlit.testing.v1 import AppTest

from tweetspan import recipes
from tweetspan.analysis import heatmaps
from tweetspan.jobs.job import Job, State
from tweetspan.jobs.tasks import Lesson
from tweetspan.lm import records, settings
from tweetspan.pipeline import Model
from tweetspan.store import hashes, notes, predictions, runs, stored, weights
from tweetspan.store import home as folders
from tweetspan.store.predictions import Predictions
from tweetspan.tables import datasets, labelled
from tweetspan.tables.columns import Choices
from tweetspan.training.config import RunConfig
from tweetspan.types import Opinion, Prediction
from tweetspan.ui import names, opinions
from tweetspan.ui.charts import bars, heat

SAMPLE = labelled.read(datasets.SAMPLE)
MIXED = "The food was great, but the service was awful"
TYPED = {"on": "typed", "text": MIXED}
pytestmark = pytest.mark.usefixtures("home")


def opened(page, **query):
    app = AppTest.from_file(folders.BUNDLE / "app.py", default_timeout=120)
    if page != "app":
        app.switch_page(f"pages/{page}.py")
    app.query_params.update({"model": "fast"} | query)
    return ran(app)


def ran(step):
    app = step.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def html(app):
    return "".join(one.proto.body for one in app.main.get("html") if "<style" not in one.proto.body)


def said(app):
    """Its captions, messages and HTML, as plain text."""
    kinds = app.caption, app.markdown, app.info, app.warning, app.error
    lines = (one.value.replace("\\", "") for kind in kinds for one in kind)
    return " ".join([*lines, unescape(re.sub("<[^>]+>", "", html(app)))])


def answer(app):
    return unescape(re.sub("<[^>]+>", "", re.search("<mark>(.*?)</mark>", html(app))[1]))


def charts(app):
    return [json.loads(one.proto.spec) for one in app.get("plotly_chart")]


def row_titles(app):
    return {name for c in charts(app) for name in c["layout"].get("yaxis", {}).get("ticktext", ())}


def button(app, label):
    return next(one for one in app.button if one.label == label)


def finished_run(name, data=datasets.SAMPLE, choices=None, recipe="fast"):
    """A copy of `fast` that claims to have trained on this file."""
    config = RunConfig.read(recipes.load(recipe, "smoke"), data, name=name, choices=choices)
    config.freeze()
    model = shutil.copytree(folders.model("fast"), config.folder / "model")
    Job(config.folder).write(State(status="done", arguments=config.arguments(), queued=1))
    return model


def test_home_ties_every_opinion_to_its_target():
    app = opened("app", text=MIXED)
    tied = re.findall(r'<(mark|span) class="ts-(\w+)" data-n="(\d)">([^<]+)', html(app))
    assert [(kind, number, words) for _, kind, number, words in tied] == [
        ("target", "1", "food"),
        ("positive", "1", "great"),
        ("target", "2", "service"),
        ("negative", "2", "awful"),
    ]
    assert "finds no opinion" in said(opened("app", text="What time does the shop open?"))


def test_opinions_that_share_or_hold_a_target_leave_the_text_as_it_is():
    text = "<b>app</b> is slow & <i>ugly app</i>"
    found = replace(
        Prediction.not_english(text, None, "words"),
        opinions=(
            Opinion.of(text, (14, 18), "negative", 0.9, (0, 10)),
            Opinion.of(text, (24, 32), "negative", 0.9, (0, 10)),
            Opinion.of(text, (32, 36), "positive", 0.9, (29, 32)),
        ),
    )
    shown = opinions.card(found).partition('<div class="ts-row')[0]
    assert unescape(re.sub("<[^>]+>", "", shown)) == text and 'data-n="1,2"' in shown


@pytest.mark.parametrize("page", ["app", "heatmaps", "attributions"])
def test_a_model_with_no_opinion_head_says_so(page, monkeypatch):
    monkeypatch.setattr(Model, "finds_opinions", False)
    monkeypatch.setattr("tweetspan.spans.opinions.decode", lambda *_: ())
    assert "fast has no opinion head" in said(opened(page, **TYPED))


def test_heatmaps_show_opinions_for_a_neutral_text_and_any_new_head(monkeypatch):
    neutral = opened("heatmaps", **TYPED, sentiment="neutral")
    assert row_titles(neutral) == {"Negative opinion", "Positive opinion", "Target"}
    real, heads = heatmaps.of_span, {"sarcasm cue": np.zeros(len(MIXED))}
    monkeypatch.setattr(heatmaps, "of_span", lambda *a: replace(real(*a), per_piece_heads=heads))
    assert "Sarcasm cue" in row_titles(opened("heatmaps", **TYPED, sentiment="negative"))


def test_attributions_explain_the_chosen_opinion():
    app = opened("attributions", **TYPED, target="opinion", method="Occlusion")
    assert "“great”, “positive”" in said(app)
    assert "“awful”, “negative”" in said(ran(app.selectbox(key="opinion").select_index(1)))


def test_attributions_name_the_target_that_they_explain():
    app = opened("attributions", **TYPED, sentiment="neutral", method="Occlusion")
    assert app.button_group(key="target").value == "sentiment"


def test_a_set_of_sentiments_alone_is_scored_without_the_rows_that_the_model_saw():
    rows = [
        "I love it,positive",
        "I hate it,negative",
        "What a wonderful day,negative",
        "seen,neutral",
    ]
    content = "\n".join(["text,sentiment", *rows]).encode()
    name = datasets.keep(content, "mine.csv", Choices(columns={"span": ""}))
    model = finished_run("knowing")
    weights.save(model / stored.SEEN, {"texts": hashes.of_texts(["seen"])})
    app = opened("errors", set=name, model="knowing")
    assert re.findall(r"<td[^>]*><b>(\d)", html(app)) == [*"101", *"000", *"001"]
    assert "1 rows that the model trained on are left out" in said(app)
    assert app.number_input(key="row").value == 3 and "labelled negative" in said(app)
    for page in "candidates", "reranker":
        assert "sentiments and no spans" in said(opened(page, set=name))
    assert charts(opened("heatmaps", set="mine.csv"))


def test_a_typed_tweet_has_homes_answer_on_every_page():
    text = {"text": "so it was not the best of days, to be honest", "sentiment": "negative"}
    home = opened("app", **text)
    sure = re.search(r"Confidence(\d\.\d\d)", said(home))[1]
    for page in "errors", "heatmaps", "candidates", "reranker":
        app = opened(page, on="typed", **text)
        assert f"confidence {sure}" in said(app) and f"<mark>{answer(home)}</mark>" in html(app)


def test_a_row_that_another_reader_answered_is_left_out_at_first_and_shows_both_answers():
    model = finished_run("folded")
    kept = Predictions.load(model / predictions.FILE)
    number = next(n for n, t in enumerate(SAMPLE.tweets, 1) if t.sentiment == "negative")
    tweet = SAMPLE.tweets[number - 1]
    [row] = kept.find(hashes.of_questions([(tweet.text, tweet.sentiment)]))
    kept.fold[row], kept.spans[row, :, 0], kept.scores[row, :, :, 2:] = 3, (1, 2), np.nan
    kept.take(kept.find(hashes.of_questions((t.text, t.sentiment) for t in SAMPLE.tweets))).save(
        model / predictions.FILE
    )
    app = opened("errors", model="folded")
    assert app.metric[0].label == "All: 299 rows"
    assert ran(app.toggle(key="folds").set_value(True)).metric[0].label == "All: 300 rows"
    both = "This page explains the answer above. Errors lists the answer of a reader that left"
    assert both in said(opened("heatmaps", model="folded", row=number))
    reranker = opened("reranker", model="folded", row=number)
    assert "answered afresh" in said(reranker)
    assert charts(reranker)[0]["layout"]["yaxis2"]["ticktext"][0].startswith("total ")


def test_errors_opens_on_an_error_and_a_filter_stays_with_its_view():
    app = opened("errors", kind="too long")
    assert "Jaccard 0." in said(app) and " of 300 rows" in said(app)
    assert names.JACCARD in said(app)
    ran(app.button_group(key="tab").set_value("Label faults"))
    assert app.selectbox(key="kind").value is None


def test_a_link_to_a_set_that_is_gone_says_so():
    assert "gone.csv is not on this machine" in said(opened("errors", set="gone.csv"))


def test_a_correction_is_scored_counted_and_filtered():
    app = opened("errors")
    number, before = app.number_input(key="row").value, app.metric[0].value
    assert not notes.of(SAMPLE.tweets)
    words = unescape(re.search(r'"answer".*?<mark>(.*?)</mark>', html(app))[1])
    tweet = SAMPLE.tweets[number - 1]
    notes.write(tweet, notes.Note(span=labelled.locate(tweet.text, re.sub("<[^>]+>", "", words))))
    ran(app)
    assert "Jaccard 1.00" in said(app) and app.metric[0].value > before
    assert f"labels of 1 of these rows.** With the file's own, the mean is {before}" in said(app)
    ran(app.selectbox(key="kind").select("corrected"))
    assert "1 of 300 rows" in said(app) and f"row {number} · exact · label corrected" in said(app)


def test_a_run_is_analysed_on_its_own_rows_or_not_at_all(tmp_path):
    data = write_csv(tmp_path / "mine.csv", make_tweets(60))
    data.write_bytes(data.read_bytes().replace(b"selected_text", b"gist", 1))
    finished_run("mine", data, Choices(columns={"span": "gist"}))
    moved = data.rename(tmp_path / "moved.csv")
    app = ran(button(opened("runs"), "Analyse this run").click())
    assert "has been moved or removed" in said(app) and app.title[0].value == "Runs"

    moved.rename(data)
    ran(button(app, "Analyse this run").click())
    assert app.title[0].value == "Errors"
    assert len(labelled.read(datasets.path_of(app.session_state.set)).tweets) == 60

    data.unlink()  # the copy serves from now on
    assert ran(button(opened("runs"), "Analyse this run").click()).title[0].value == "Errors"
    assert "These runs need it: mine" in said(ran(button(opened("data"), "Remove…").click()))


def test_an_adapted_run_is_analysed_on_its_sentiments(tmp_path):
    rows = "".join(f"{t.text},{t.sentiment}\n" for t in make_tweets(40))
    (data := tmp_path / "mine.csv").write_text(f"text,sentiment\n{rows}")
    finished_run("mine", data, recipe="adapt")
    app = ran(button(opened("runs"), "Analyse this run").click())
    assert app.title[0].value == "Errors" and "only the sentiment is scored" in said(app)


def test_runs_moves_to_the_run_that_was_just_started(monkeypatch):
    finished_run("earlier")

    def start(job, arguments, prepare):
        prepare()
        job.write(State(status="cancelled", queued=2))

    monkeypatch.setattr(Job, "start", start)
    app = ran(button(opened("runs"), "Train").click())
    assert app.selectbox(key="run").value.startswith("fast-smoke-")
    assert "has started" in app.toast[0].value


def test_the_sidebar_offers_adapt_for_a_users_own_file():
    rows = "".join(f"{t.text},{t.sentiment}\n" for t in make_tweets(40))
    name = datasets.keep(f"text,sentiment\n{rows}".encode(), "mine.csv")
    app = ran(opened("data").selectbox(key="source").set_value(name))
    assert app.selectbox(key="recipe").value == "adapt" and not app.error
    assert (
        ran(app.selectbox(key="source").set_value("sample")).selectbox(key="recipe").value == "fast"
    )


def test_the_sidebar_offers_kept_sets_and_says_what_a_size_leaves_out(tmp_path):
    content = write_csv(tmp_path / "a.csv", make_tweets(700)).read_bytes()
    app = opened("data")
    datasets.remember(content, "train.csv")
    assert ran(app).selectbox(key="source").value == "competition"
    assert "uses only 500 of its 700 rows" in said(app)
    datasets.keep(write_csv(tmp_path / "b.csv", make_tweets(50)).read_bytes(), "mine.csv")
    assert "mine.csv" in ran(app).selectbox(key="source").options
    for size in recipes.SIZES:
        assert not ran(app.button_group(key="size").set_value(size)).error


def lesson(content, model=None, state=None):
    task = Lesson.on(settings.PRESETS["7"], content, "story.txt", "cpu")
    task.write(content)
    task.job.write(state or State(status="done"))
    if model:
        shutil.copytree(records.SHIPPED / model, task.job.folder / "model")
        epoch = {"accuracy": 0.5, "valid_loss": 1, "train_loss": 1}
        runs.log_step(task.job.folder, "epochs", {"done": 1, "epoch": epoch})
    return task.job.name


def test_two_models_of_one_title_stay_apart_and_pickers_keep_their_values(tmp_path):
    first, second = lesson(b"once upon a time\n", "7"), lesson(b"twice upon a time\n", "general")
    app = opened("lab", step="Experiments")
    assert len(charts(app)[0]["data"]) == 3
    app.multiselect(key="compared").set_value([first])
    ran(app.selectbox(key="train_on").select("sample"))
    lesson(b"thrice upon a time\n")
    datasets.keep(write_csv(tmp_path / "a.csv", make_tweets(50)).read_bytes(), "a.csv")
    assert ran(app).multiselect(key="compared").value == [first]
    assert app.selectbox(key="train_on").value == "sample"

    app = opened("lab", step="Inside")
    generated = [html(ran(app.selectbox(key="lm").select(name))) for name in (first, second)]
    assert generated[0] != generated[1] and len({*app.selectbox(key="lm").options[:2]}) == 2
    assert "Lab: Model 7, on story.txt (2)" in opened("runs").selectbox(key="run").options


def test_a_failed_lab_job_names_its_file_and_offers_no_resume():
    lesson(b"too short\n", state=State(status="failed", message="The text is too short."))
    app = opened("lab", step="Experiments")
    assert "on story.txt” failed" in said(app) and "Resume" not in [b.label for b in app.button]
    assert not ran(button(app, "Remove this job").click()).warning


@pytest.mark.parametrize("width", [300, 1000])
def test_character_axes_wrap_and_lose_nothing(width):
    text = "a fairly long tweet " * 13
    letters = [*text.replace(" ", "·")]
    figures = (
        heat.characters(text, {"reader": np.zeros(len(text))}, {"answer": (2, 99)}, width),
        bars.signed(letters, [0.1] * len(text), width),
    )
    for figure in figures:
        layout = figure.to_dict()["layout"]
        lines = [layout[f"xaxis{trace.xaxis[1:]}"]["ticktext"] for trace in figure.data]
        assert [one for line in lines for one in line] == letters
        assert max(map(len, lines)) <= width / 10


def test_every_score_and_part_has_a_plain_name():
    for recipe in map(recipes.load, recipes.names()):
        assert all("_" not in names.score(name)[0] for name in recipe.score_names())
    assert names.part("reader-twin-fold0") == "Twin reader, fold 0"
    assert names.part("stacker-rnn") == "RNN stacker"
