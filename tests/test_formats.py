"""What earlier releases stored. `format1/` has two manifests exactly as they were written."""

import json
from pathlib import Path

import pytest

from tweetspan import TweetspanError, load
from tweetspan.files import stored

OLD = sorted(Path(__file__).with_name("format1").glob("*.json"))


@pytest.mark.parametrize("path", OLD, ids=lambda path: path.stem)
def test_a_format_1_manifest_opens_whole(path):
    """Its recipe must also be written as it was: stages are found by a hash of that."""
    read = json.loads(stored.Manifest.read(path).to_json())
    for stage in read["stages"].values():
        assert stage["calibration"].pop("sentiment_bias") == [0, 0, 0]
    assert read == json.loads(path.read_bytes())


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(TweetspanError, match="newer tweetspan"):
        load(tmp_path)
