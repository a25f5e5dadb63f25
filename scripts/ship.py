"""Make two finished runs the shipped models.

python scripts/ship.py RUN_FOR_FAST RUN_FOR_ENSEMBLE
"""

import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import tweetspan
from tweetspan.recording import record_model
from tweetspan.runtime import backends
from tweetspan.store import hashes, home, predictions, stored, weights
from tweetspan.store.predictions import Predictions
from tweetspan.tables import datasets, labelled

ARTIFACTS = home.BUNDLE / "artifacts"


def ship(source: Path, name: str) -> None:
    """In int8, with its ONNX graphs, and with nothing stored twice."""
    target, manifest = ARTIFACTS / name, stored.verified(source)
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    files = list(target.glob(f"*/{stored.WEIGHTS}"))
    for file in files:
        weights.save(file, weights.quantised(weights.load(file)))
    changes = {"name": name, "hash": hashes.of_files(files)}
    parts = [e if name == "fast" else kept_once(target, e) for e in manifest.parts]
    shipped = manifest.model_copy(update=changes | {"parts": parts})
    (target / home.MANIFEST).write_text(shipped.to_json(), encoding="utf-8")
    share_tokenizer(target)
    for part in target.glob(f"*/{stored.PART}"):
        backends.add_graph(part.parent)
    card = (target / "README.md").read_text(encoding="utf-8")
    card = card.replace(manifest.name, name, 1).replace(manifest.hash, shipped.hash)
    (target / "README.md").write_text(card, encoding="utf-8")
    record_sample(target)


def kept_once(model: Path, entry: stored.Entry) -> stored.Entry:
    """A reader that is `fast`'s own loses its folder."""
    folders = model / entry.folder, stored.first_reader(ARTIFACTS / "fast")
    if len({hashes.sha256(folder / stored.WEIGHTS) for folder in folders}) > 1:
        return entry
    shutil.rmtree(folders[0])
    return entry.model_copy(update={"kept_in": "fast"})


def share_tokenizer(model: Path) -> None:
    files = {file: file.read_bytes() for file in model.glob(f"*/{stored.TOKENIZER}")}
    [(commonest, copies)] = Counter(files.values()).most_common(1)
    if copies > 1:
        (model / stored.TOKENIZER).write_bytes(commonest)
        for file in files:
            if files[file] == commonest:
                file.unlink()


def record_sample(folder: Path) -> None:
    """Again, so that the pages' stored answers for it are those of the quantised weights."""
    asked = [(t.text, t.sentiment) for t in labelled.read(datasets.SAMPLE).tweets]
    sample = record_model(tweetspan.load(folder, "cpu", thorough=True), asked)
    run = replace(Predictions.load(folder / predictions.FILE), model=sample.model)
    Predictions.join([sample, run]).save(folder / predictions.FILE)


if __name__ == "__main__":
    sources = [home.model(run) for run in sys.argv[1:]]
    if len(sources) != 2 or any(ARTIFACTS in path.resolve().parents for path in sources):
        sys.exit(__doc__)
    ship(sources[0], "fast")
    ship(sources[1], "ensemble")
