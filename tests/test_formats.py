"""What earlier releases stored. Each `formatN/` has two manifests exactly as they were written."""

import json
import shutil
from pathlib import Path

import pytest
from samples import make_backbone, make_tweets, train

from tweetspan import TweetspanError, load
from tweetspan.store import stored, weights

OLD = sorted(Path(__file__).parent.glob("format*/*.json"))


@pytest.mark.parametrize("path", OLD, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_earlier_manifest_opens_whole(path):
    """Its recipe must also be written as it was: stages are found by a hash of that."""
    read = json.loads(stored.Manifest.read(path).to_json())
    for stage in read["stages"].values() if read["format"] == 1 else ():
        assert stage["calibration"].pop("sentiment_bias") == [0, 0, 0]
    assert read == json.loads(path.read_bytes())


def test_adapters_that_were_stored_without_a_tokenizer_use_their_backbones(backbones, tmp_path):
    run = train("first", backbones["roberta"], make_tweets(240, shifted=True))
    old = shutil.copytree(run / "model", tmp_path / "old", ignore=shutil.ignore_patterns("tok*"))
    assert list(run.glob(f"model/*/{stored.TOKENIZER}")) and not list(old.glob("*/tok*"))
    texts = [tweet.text for tweet in make_tweets(20, seed=1)]
    assert load(old).predict(texts) == load(run).predict(texts)


def test_a_part_has_steps_if_it_had_enough_texts_and_opens_without_them(tmp_path):
    """Format 1 had none. Its matrices were rounded as they stood."""
    backbone = make_backbone("bert", tmp_path / "backbone", 64)
    settings = "data.max_rows=0", "data.folds=1", "fit.epochs=2"
    few, many = (train("fast", backbone, make_tweets(n), *settings) / "model" for n in (100, 700))
    for folder, count in (few, 0), (many, 10):
        names = weights.load(stored.first_reader(folder) / stored.WEIGHTS)
        assert sum(name.endswith(weights.STEPS) for name in names) == count

    old = shutil.copytree(many, tmp_path / "old")
    part = stored.first_reader(old)
    weights.save(part / stored.WEIGHTS, weights.load_float(part / stored.WEIGHTS))
    record = json.loads((part / stored.PART).read_bytes())
    (part / stored.PART).write_text(json.dumps(record | {"format": 1}))
    texts = [tweet.text for tweet in make_tweets(20, seed=1)]
    assert record["format"] == 2
    assert load(old).detect(texts) == pytest.approx(load(many).detect(texts), abs=0.02)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 4}))
    with pytest.raises(TweetspanError, match="newer tweetspan"):
        load(tmp_path)
