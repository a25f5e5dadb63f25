import csv
import json
import subprocess
import sys

import pytest
from samples import make_tweets, train, write_csv

from tweetspan import recipes
from tweetspan.jobs.job import Job, State
from tweetspan.spans.metrics import jaccard
from tweetspan.store import runs
from tweetspan.training.config import RunConfig


def test_predict_prints_one_object(run):
    text = "lunch was  dreadful \ud83d"
    answer = json.loads(run("predict", text, "--sentiment", "Negative", "--json").stdout)
    assert text[answer["start"] : answer["end"]] == answer["selected_text"] == "dreadful"
    assert answer["candidates"][0]["selected_text"] == "dreadful"
    assert answer["sentiment"] == "negative" and 0 < answer["confidence"] < 1


def test_a_tweet_cannot_drive_the_terminal(run):
    printed = run("predict", "a \x1b[2J [bold]b\nc", "--sentiment", "neutral").stdout
    assert r"a \x1b[2J [bold]b\nc" in printed


@pytest.mark.parametrize(
    ("arguments", "listed"),
    [
        (["predict", "hi", "--model", "slow"], "Choose from: fast"),
        (["predict", "hi", "--sentiment", "cross"], "negative, neutral, positive"),
        (["predict", "hi", "--device", "tpu"], "auto, cpu, cuda, mps"),
        (["predict", "hi", "--answer", "short"], "words, kaggle"),
        (["train", "fifth"], "ensemble, ensemble-distilled, fast"),
        (["train", "fast", "--size", "huge"], "smoke, cpu, gpu, full"),
        (["train", "fast", "--set", "fit.epoch=1"], "fit.epochs"),
        (["train", "fast", "--set", "fit.epochs=0"], "greater than or equal to 1"),
        (["train", "first", "--set", "data.folds=1"], "data.folds must be 2 or more"),
        (["train", "fast", "--name", "../out"], "letters, digits"),
        (["train", "fast", "--name", "fast"], "shipped model"),
        (["train", "fast"], "tweetspan download data"),
        (["runs", "show", "../.."], "Unknown run"),
        (["download", "everything"], "data, fast"),
        (["evaluate", "absent.csv"], "no file absent.csv"),
    ],
)
def test_mistakes_get_one_line(run, arguments, listed):
    result = run(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert listed in result.stderr


@pytest.mark.parametrize(
    ("arguments", "spared"), [(["--help"], "numpy"), (["predict", "hi"], "torch")]
)
def test_commands_import_only_what_they_need(arguments, spared):
    command = [sys.executable, "-X", "importtime", "-m", "tweetspan", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported and not {spared, "torch", "pandas"} & imported


def test_submit_writes_every_id(run, tmp_path):
    source, out = tmp_path / "test.csv", tmp_path / "out.csv"
    source.write_text(
        "textID,text,sentiment\n007, so  the film was wonderful tonight,positive\n"
        "b,,neutral\nc,NA,\n"
    )
    assert run("submit", source, "--out", out).returncode == 0
    expected = [["textID", "selected_text"], ["007", "s wonderful"], ["b", ""], ["c", "NA"]]
    assert list(csv.reader(out.read_text().splitlines())) == expected

    before = source.read_bytes()
    assert "is the input file" in run("submit", source, "--out", source).stderr
    assert source.read_bytes() == before
    source.write_text("textID,text\n1,a\n1,b\n")
    assert "lines 2 and 3 share the id" in run("submit", source, "--out", out).stderr
    assert list(csv.reader(out.read_text().splitlines())) == expected


def test_evaluate_scores_shifted_and_clean_labels_alike(run, tmp_path, fast):
    clean = make_tweets(120)
    shifted, plain = (
        json.loads(run("evaluate", write_csv(tmp_path / "rows.csv", tweets), "--json").stdout)
        for tweets in (make_tweets(120, shifted=True), clean)
    )
    assert (shifted["answer"], plain["answer"]) == ("kaggle", "words")
    assert (shifted["words"], shifted["kaggle"]) == (plain["words"], plain["kaggle"])

    answers = fast.predict([t.text for t in clean], [t.sentiment for t in clean])
    scores = [
        jaccard(p.selected_text, t.text[slice(*t.span)])
        for p, t in zip(answers, clean, strict=True)
    ]
    assert plain["jaccard"] == pytest.approx(sum(scores) / 120)
    assert plain["words"]["all"]["low"] < plain["jaccard"] < plain["words"]["all"]["high"]
    assert plain["whole_tweet"]["neutral"]["mean"] == 1 > plain["whole_tweet"]["negative"]["high"]


def test_evaluate_leaves_out_what_the_model_trained_on(run, tmp_path, backbones):
    tweets = make_tweets(90)
    folder = train("fast", backbones["bert"], tweets[:60], "data.holdout=0")
    mixed = json.loads(
        run("evaluate", write_csv(tmp_path / "a.csv", tweets), "--model", folder, "--json").stdout
    )
    fresh = json.loads(
        run(
            "evaluate", write_csv(tmp_path / "b.csv", tweets[60:]), "--model", folder, "--json"
        ).stdout
    )
    assert (mixed["rows"], mixed["seen_rows"], mixed["jaccard"]) == (30, 60, fresh["jaccard"])
    assert (
        "no score"
        in run("evaluate", write_csv(tmp_path / "c.csv", tweets[:60]), "--model", folder).stdout
    )


@pytest.mark.parametrize("size", recipes.SIZES)
@pytest.mark.parametrize("name", recipes.names())
def test_a_shown_recipe_reads_back_the_same(run, tmp_path, name, size):
    (copy := tmp_path / f"{name}.toml").write_text(
        run("recipes", "show", name, "--size", size).stdout
    )
    assert (
        recipes.load(str(copy), size).model_dump_json()
        == recipes.load(name, size).model_dump_json()
    )
    assert name in run("recipes", "list").stdout


def test_overrides_reach_every_member_and_unpin_the_backbone():
    recipe = recipes.load("ensemble", "full", ["fit.epochs=7", "reader.layers=[-3]"])
    assert {(m.fit.epochs, m.reader.layers) for m in recipe.members.values()} == {(7, (-3,))}
    assert {name.split("_")[0] for name in recipe.members} == {"first", "second", "third", "fourth"}
    assert (
        recipes.load("fast", "cpu", ["reader.backbone=other"]).members["main"].reader.revision
        == "main"
    )


def test_evaluate_scores_a_file_that_has_only_sentiments(run, tmp_path):
    (file := tmp_path / "rows.csv").write_text(
        "text,sentiment\nthis bus is awful,negative\nthis bus is wonderful,positive\n"
        "this lunch is lovely,negative\nthis lunch is horrible,negative\n"
    )
    found = json.loads(run("evaluate", file, "--json").stdout)["sentiment"]
    assert found["confusion"]["negative"] == {"negative": 2, "neutral": 0, "positive": 1}
    assert (found["accuracy"]["mean"], found["macro_recall"]) == pytest.approx((3 / 4, 5 / 6))
    assert "no Jaccard" in run("evaluate", file).stdout


def test_evaluate_scores_predictions_by_id(run, tmp_path):
    (file := tmp_path / "rows.csv").write_text(
        "textID,text,selected_text,sentiment\n"
        "a,so very sad,very sad,negative\nb,so nice,nice,positive\nc,so bad,bad,negative\n"
    )
    (mine := tmp_path / "mine.csv").write_text("textID,selected_text\nb,NICE\na,sad\n")
    result = run("evaluate", file, "--predictions", mine, "--json")
    assert json.loads(result.stdout)["jaccard"] == 0.75 and "Left out 1 row" in result.stderr
    assert json.loads(result.stdout)["kinds"] == {"too short": {"rows": 1, "points": 0.25}}
    assert "too short  1 rows  0.2500" in run("evaluate", file, "--predictions", mine).stdout
    mine.write_text("textID,selected_text\nz,sad\n")
    assert "none of the ids" in run("evaluate", file, "--predictions", mine).stderr


def test_runs_compare_shows_what_differs_and_the_curves(run, home, train_csv):
    for name, epochs in ("short", 1), ("long", 3):
        recipe = recipes.load("fast", "smoke", [f"fit.epochs={epochs}"])
        (config := RunConfig.read(recipe, train_csv, name=name)).freeze()
        Job(config.folder).write(State(status="cancelled"))
    for done in range(1, 5):
        step = {"done": done, "total": 10, "losses": {"span": done, "sentiment": 1}}
        runs.log_step(config.folder, "reader", step)
    found = json.loads(run("runs", "compare", "short", "long", "--json").stdout)
    assert {tuple(pair) for pair in found["differences"].values()} == {("1", "3")}
    assert found["curves"]["long"]["loss"] == {"20%": 2.5, "40%": 4.5}
    assert "2.500  4.500" in run("runs", "compare", "short", "long").stdout
    assert "are the same" in run("runs", "compare", "short", "short").stdout
    assert "Unknown run" in run("runs", "compare", "short", "other").stderr
