"""Time tweetspan against what a user could pick instead, in one run on an idle machine.

python benchmarks/speed.py DATA [SECTION...]

DATA is a folder with train.csv, valid.csv and, for `scale`, unlabelled.csv.gz.
"""

import argparse
import os
import tempfile
from pathlib import Path

from measure import process

SECTIONS = ["inference", "commands", "interaction", "training", "lab", "scale"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"Default: all of {', '.join(SECTIONS)}")
    options = parser.parse_args()
    for limit in "OMP_NUM_THREADS", "MKL_NUM_THREADS":  # the second would slow only torch's side
        os.environ.pop(limit, None)
    for section in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as os.environ["TWEETSPAN_HOME"]:
            output = process(Path(__file__).with_name(f"{section}.py"), options.data)[2]
        print(f"## {section}\n\n{output}", flush=True)


if __name__ == "__main__":
    main()
