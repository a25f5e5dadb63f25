"""Every command from a cold start, on small and large inputs."""

import sys
from pathlib import Path

from measure import TWEET, charged, process, table

from tweetspan.store import home
from tweetspan.tables import datasets


def main(data: Path) -> None:
    valid, out = data / "valid.csv", home.home() / "out.csv"
    long = " ".join(tweet.text for tweet in charged(valid))[:25_000]
    lines = {
        "--help": ["--help"],
        "predict": ["predict", TWEET],
        "predict`, 25,000 characters`": ["predict", "--", long],
        "predict --model ensemble": ["predict", TWEET, "--model", "ensemble"],
        "explain": ["explain", TWEET],
        "extract`, the 300-row sample`": ["extract", datasets.SAMPLE, "--out", out],
        "extract valid.csv --detect": ["extract", valid, "--detect", "--out", out],
        "phrases valid.csv": ["phrases", valid],
        "submit valid.csv": ["submit", valid, "--out", out],
        "evaluate valid.csv": ["evaluate", valid],
        "train fast --size smoke": ["train", "fast", "--size", "smoke"],
        "lm train 7": ["lm", "train", "7"],
        "runs list": ["runs", "list"],
    }
    script = Path(__file__).with_name("stock.py")
    found = {"A script doing (a)": min(process(script, TWEET) for _ in range(2))}
    found |= {
        f"`{name}`".removesuffix("``"): process("-m", "tweetspan", *line)
        for name, line in lines.items()
    }
    print(
        table(
            ["", "Seconds", "Peak memory"],
            ([n, f"{s:.2f}", f"{m:,.0f} MB"] for n, (s, m, _) in found.items()),
        )
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
