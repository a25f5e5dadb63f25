"""tweetspan models in Hugging Face repositories."""

import os
import re
from pathlib import Path

from tweetspan.errors import TweetspanError, first_line
from tweetspan.store import home

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def model(name: str | os.PathLike[str]) -> Path:
    """The folder of a model that is here, or else of one that is named as OWNER/NAME."""
    if not (isinstance(name, str) and _REPOSITORY.fullmatch(name)) or Path(name).parent.is_dir():
        return home.model(name)
    from huggingface_hub import snapshot_download

    try:  # the manifest first, so that no other kind of model is downloaded
        folder = Path(snapshot_download(name, allow_patterns=home.MANIFEST))
        if not (folder / home.MANIFEST).exists():
            raise FileNotFoundError(f"it has no {home.MANIFEST}")
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.npz"]))
    except Exception as error:  # the hub's client lets its HTTP library's own errors through
        raise TweetspanError(
            f"{name} is no folder here, and no tweetspan model on the Hugging Face hub "
            f"({first_line(error).rstrip('.')})."
        ) from None
