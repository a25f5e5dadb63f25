"""Make two finished runs the shipped models.

python scripts/ship.py RUN_FOR_FAST RUN_FOR_ENSEMBLE
"""

import filecmp
import shutil
import sys
from pathlib import Path

from tweetspan.store import home, stored

ARTIFACTS = home.BUNDLE / "artifacts"


def ship(source: Path, name: str) -> None:
    """A reader that is `fast`'s own is not stored twice."""
    target, manifest, parts = ARTIFACTS / name, stored.manifest(source), []
    shutil.rmtree(target)
    shutil.copytree(source, target)
    fast = stored.first_reader(ARTIFACTS / "fast") / stored.WEIGHTS
    for entry in manifest.parts:
        copy = name != "fast" and filecmp.cmp(target / entry.folder / stored.WEIGHTS, fast, False)
        if copy:
            shutil.rmtree(target / entry.folder)
        parts.append(entry.model_copy(update={"kept_in": "fast" if copy else None}))
    renamed = manifest.model_copy(update={"name": name, "parts": parts})
    (target / home.MANIFEST).write_text(renamed.to_json(), encoding="utf-8")
    card = (target / "README.md").read_text(encoding="utf-8")
    (target / "README.md").write_text(card.replace(manifest.name, name, 1), encoding="utf-8")


if __name__ == "__main__":
    sources = [home.model(run) for run in sys.argv[1:]]
    if len(sources) != 2 or any(ARTIFACTS in path.resolve().parents for path in sources):
        sys.exit(__doc__)
    ship(sources[0], "fast")
    ship(sources[1], "ensemble")
