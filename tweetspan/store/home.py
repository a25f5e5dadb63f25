"""Where models and runs live, and what their names are."""

import os
import re
from pathlib import Path

from tweetspan.errors import TweetspanError, unknown

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the app and the artifacts inside the package. In a checkout they lie beside it.
BUNDLE = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
MANIFEST = "model.json"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def home() -> Path:
    if chosen := os.environ.get("TWEETSPAN_HOME"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("tweetspan", appauthor=False)


def stages() -> Path:
    return home() / "stages"


def jobs() -> Path:
    return home() / "jobs"


def run(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise TweetspanError(
            f"A run's name is up to 64 letters, digits, - and _, not {name!r:.80}."
        )
    if name in shipped():
        raise TweetspanError(f"{name!r} is the name of a shipped model. Choose another.")
    return home() / "runs" / name


def shipped() -> dict[str, Path]:
    found = {path.parent.name: path.parent for path in BUNDLE.glob(f"artifacts/*/{MANIFEST}")}
    return dict(sorted(found.items(), key=lambda item: item[0] != "fast"))


def models() -> dict[str, Path]:
    """Every model that has a name: the shipped ones, then finished runs."""
    found = shipped()
    for path in sorted(home().glob(f"runs/*/model/{MANIFEST}")):
        found.setdefault(path.parents[1].name, path.parent)
    return found


def find_model(name: str | os.PathLike[str]) -> Path | None:
    """The folder of a named model, or of the model or run at this path."""
    if isinstance(name, str) and name in (named := models()):
        return named[name]
    folders = Path(name), Path(name, "model")
    return next((folder for folder in folders if (folder / MANIFEST).is_file()), None)


def model(name: str | os.PathLike[str]) -> Path:
    if folder := find_model(name):
        return folder
    raise unknown("model", os.fspath(name), [*models(), "or a model's folder"])
