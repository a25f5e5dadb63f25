"""What earlier releases stored. Each `formatN/` has two manifests exactly as they were written."""

import json
import shutil
from pathlib import Path

import pytest
from samples import make_backbone, make_tweets, train, write_csv

from tweetspan import TweetspanError, load
from tweetspan.insights import extraction
from tweetspan.insights.output import Output
from tweetspan.jobs import job
from tweetspan.jobs.tasks import Extract
from tweetspan.store import hashes, notes, predictions, stored, weights
from tweetspan.store.predictions import Predictions
from tweetspan.types import Tweet

OLD = sorted(Path(__file__).parent.glob("format*/*.json"))
RENAMED = {"pupil": "fast-distilled", "condensed": "ensemble-distilled", "critic": "auxiliary"}
RENAMED |= {"distilled": "fast-from-ensemble"}


@pytest.mark.parametrize("path", OLD, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_earlier_manifest_opens_whole(path):
    """Its recipe must also be written as it was: stages are found by a hash of that."""
    read = json.loads(stored.Manifest.read(path).to_json())
    for stage in read["stages"].values() if path.parent.name == "format1" else ():
        assert stage["calibration"].pop("sentiment_bias") == [0, 0, 0]
    written = path.read_text()
    for old, new in RENAMED.items():
        written = written.replace(f'"{old}"', f'"{new}"')
    assert read == json.loads(written) | {"format": 4}


def test_adapters_that_were_stored_without_a_tokenizer_use_their_backbones(backbones, tmp_path):
    run = train("first", backbones["roberta"], make_tweets(240, shifted=True))
    old = shutil.copytree(run / "model", tmp_path / "old", ignore=shutil.ignore_patterns("tok*"))
    assert list(run.glob(f"model/*/{stored.TOKENIZER}")) and not list(old.glob("*/tok*"))
    texts = [tweet.text for tweet in make_tweets(20, seed=1)]
    assert load(old).predict(texts) == load(run).predict(texts)


def test_a_part_has_static_scales_if_it_had_enough_texts_and_opens_without_them(tmp_path):
    """Format 1 had none. Its matrices were rounded as they stood."""
    backbone = make_backbone("bert", tmp_path / "backbone", 64)
    settings = "data.max_rows=0", "data.folds=1", "fit.epochs=2"
    few, many = (train("fast", backbone, make_tweets(n), *settings) / "model" for n in (100, 700))
    for folder, count in (few, 0), (many, 10):
        names = weights.load(stored.first_reader(folder) / stored.WEIGHTS)
        assert sum(name.endswith(weights.INPUT_SCALE) for name in names) == count

    old = shutil.copytree(many, tmp_path / "old")
    part = stored.first_reader(old)
    weights.save(
        part / stored.WEIGHTS, weights.quantised(weights.load_float(part / stored.WEIGHTS))
    )
    rounded = {"hash": hashes.of_files([part / stored.WEIGHTS])}
    (old / "model.json").write_text(stored.manifest(old).model_copy(update=rounded).to_json())
    record = json.loads((part / stored.PART).read_bytes())
    (part / stored.PART).write_text(json.dumps(record | {"format": 1}))
    texts = [tweet.text for tweet in make_tweets(20, seed=1)]
    assert record["format"] == 3
    assert load(old).detect(texts) == pytest.approx(load(many).detect(texts), abs=0.02)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 5}))
    with pytest.raises(TweetspanError, match="newer tweetspan"):
        load(tmp_path)


def test_a_home_folder_that_release_0_4_wrote_opens_whole(home, tmp_path, monkeypatch, run):
    """It has a finished run, a stopped one, a file's job and a note, with keys since renamed."""
    shutil.copytree(Path(__file__).with_name("release-0.4"), home)
    for state in home.glob("*/*/job.json"):
        state.write_text(state.read_text().replace("ROOT", tmp_path.as_posix()))
    monkeypatch.chdir(tmp_path)
    make_backbone("bert", tmp_path / "backbone")
    write_csv(tmp_path / "train.csv", make_tweets(60))

    model, answers = load("finished"), json.loads((home / "answers.json").read_bytes())
    found = model.predict([text for text, _, _ in answers])
    assert [[p.text, p.sentiment, p.selected_text] for p in found] == answers
    assert model.manifest.recipe.teacher.auxiliary.model == "classifier"
    assert len(Predictions.load(model.folder / predictions.FILE)) > 300
    assert "fast-from-ensemble, smoke" in run("runs", "list").stdout
    assert "Held out: Jaccard" in run("runs", "show", "finished").stdout

    [(one, task)] = Extract.every().items()
    rows = list(Output(task.table()).rows(extraction.Spans.load(one.folder / task.SPANS)))
    assert [row[2] for row in rows] == ["awful", None, "lovely"] and one.state().status == "done"
    note = notes.read(Tweet("the bus was awful", "negative", (12, 17)))
    assert (note.note, note.span) == ("too short", (8, 17))

    stopped = job.named("stopped").state()
    assert stopped.status == "interrupted" and run(*stopped.arguments).returncode == 0
    assert load("stopped").manifest.recipe.members["main"].fit.epochs == 2
