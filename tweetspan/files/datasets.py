"""Training data that tweetspan keeps: the built-in sample, the competition's file, and uploads."""

import http.client
import os
import urllib.request
from pathlib import Path

from tweetspan.errors import TweetspanError, first_line
from tweetspan.files import home, labelled, tables
from tweetspan.files.atomic import replacing
from tweetspan.files.hashes import of_bytes

SAMPLE = home.BUNDLE / "artifacts" / "sample.csv"
_ROUTE = "/datasets/SetFit/tweet_sentiment_extraction/resolve/main/raw_data/train_csv"
_MOST = 50_000_000  # bytes; the real file has 3.5 million


def competition() -> Path:
    """Where the competition's train.csv is remembered. It may not be there yet."""
    return home.home() / "data" / "train.csv"


def download() -> labelled.Labelled:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    try:
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "on", "yes"):
            raise OSError("HF_HUB_OFFLINE is set")
        with urllib.request.urlopen(hub + _ROUTE, timeout=30) as response:
            content = response.read(_MOST)
            if response.length:
                raise OSError("the transfer was cut off")
        return remember(content, "train.csv")
    except (OSError, http.client.HTTPException, TweetspanError) as error:
        raise TweetspanError(
            f"Could not download train.csv ({first_line(error).rstrip('.')}). Get it from Kaggle "
            "instead (kaggle competitions download -c tweet-sentiment-extraction, with a login), "
            "unzip it, and upload it in the app or run: tweetspan download data --from train.csv"
        ) from None


def remember(content: bytes, name: str) -> labelled.Labelled:
    """Keep a copy as the competition's file. One that has no usable rows replaces nothing."""
    rows = labelled.of(tables.parse(content, name))
    _store(competition(), content)
    return rows


def keep_upload(content: bytes, name: str) -> Path:
    """A lasting path for an upload, so that its run can be resumed. Its name is not trusted."""
    path = home.home() / "data" / f"upload-{of_bytes(content)}.csv"
    if not path.exists():
        labelled.of(tables.parse(content, name))
        _store(path, content)
    return path


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
