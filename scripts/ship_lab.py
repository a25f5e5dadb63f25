"""Ship the lab's models, in int8, from the folders that `lm ladder` and `lm transfer` wrote.

python scripts/ship_lab.py FOLDER...
"""

import shutil
import sys
from pathlib import Path

from tweetspan.lm import records
from tweetspan.store import hashes, stored, weights


def ship(folder: Path) -> None:
    for results in folder.glob("*.json"):
        shutil.copy(results, records.SHIPPED)
    for source in folder.glob(f"*/{stored.WEIGHTS}"):
        file = records.SHIPPED / source.relative_to(folder)
        weights.save(file, weights.quantised(weights.load(source)))
        card = records.Card.of(source.parent).model_copy(update={"hash": hashes.of_files([file])})
        (file.parent / records.CARD).write_text(card.model_dump_json(), encoding="utf-8")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    for name in sys.argv[1:]:
        ship(Path(name))
