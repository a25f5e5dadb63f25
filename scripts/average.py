"""Average a run's weights with those of the shipped `fast` that it continued from, as a new run.

python scripts/average.py RUN SHARE NAME

SHARE is the run's part of the average. The new run's stored scores are still the old one's, so it
is for `replace_reader.py`, which scores it again.
"""

import shutil
import sys

from tweetspan.store import hashes, home, stored, weights


def average(run: str, share: float, name: str) -> None:
    folder = shutil.copytree(home.model(run), home.run(name) / "model")
    file = stored.first_reader(folder) / stored.WEIGHTS
    new = weights.load_float(file)
    old = weights.load_float(stored.first_reader(home.model("fast")) / stored.WEIGHTS)
    mixed = {key: share * values + (1 - share) * old[key] for key, values in new.items()}
    weights.save(file, weights.load(file) | mixed)
    changes = {"name": name, "hash": hashes.of_files([file])}
    manifest = stored.manifest(folder).model_copy(update=changes)
    (folder / home.MANIFEST).write_text(manifest.to_json(), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    average(sys.argv[1], float(sys.argv[2]), sys.argv[3])
