"""What earlier releases stored. Each `formatN/` has two manifests exactly as they were written."""

import json
import shutil
from pathlib import Path

import pytest
from samples import make_tweets, train

from tweetspan import TweetspanError, load
from tweetspan.files import stored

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


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 4}))
    with pytest.raises(TweetspanError, match="newer tweetspan"):
        load(tmp_path)
