"""Time tweetspan against what a user could pick instead, in one run on an idle machine.

python benchmarks/speed.py valid.csv
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import onnxruntime
import stock
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from streamlit.testing.v1 import AppTest

import tweetspan
from tweetspan import recipes
from tweetspan.files import home, labelled
from tweetspan.jobs.job import ACTIVE, Job
from tweetspan.training.order import Order
from tweetspan.types import Tweet

Predict = Callable[[list[str], list[str]], object]
TWEET = "my day was awful, sorry"


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def tuned(folder: Path) -> Predict:
    """The stock model in int8 on ONNX Runtime, on tweets sorted by length."""
    model, tokenizer = stock.load()
    names, axes = ["input_ids", "attention_mask"], {0: "batch", 1: "token"}
    sample = tokenizer(["negative"] * 2, [TWEET, "hi"], padding=True, return_tensors="pt")
    torch.onnx.export(
        model,
        tuple(sample[name] for name in names),
        folder / "fp32.onnx",
        input_names=names,
        dynamic_axes=dict.fromkeys(names, axes),
        dynamo=False,
    )
    quantize_dynamic(folder / "fp32.onnx", folder / "int8.onnx", weight_type=QuantType.QInt8)
    session = onnxruntime.InferenceSession(folder / "int8.onnx")

    def predict(texts: list[str], sentiments: list[str]) -> list[str]:
        ordered = sorted(zip(texts, sentiments, strict=True), key=lambda row: len(row[0]))
        return stock.predict(
            tokenizer, lambda batch: session.run(None, batch), *zip(*ordered, strict=True)
        )

    return predict


def throughput(predict: Predict, tweets: Sequence[Tweet]) -> tuple[float, float]:
    """Tweets a second in bulk, and milliseconds for one alone. No tweet is asked about twice."""
    texts, sentiments = [t.text for t in tweets], [t.sentiment for t in tweets]
    predict(texts[:8], sentiments[:8])
    alone = [
        seconds(predict, texts[row : row + 1], sentiments[row : row + 1]) for row in range(8, 28)
    ]
    return len(texts[28:]) / seconds(predict, texts[28:], sentiments[28:]), 1000 * median(alone)


def command(*arguments: object) -> float:
    line = [sys.executable, *map(str, arguments)]
    return min(
        seconds(lambda: subprocess.run(line, check=True, capture_output=True)) for _ in range(2)
    )


def page(model: str, tweets: Sequence[Tweet]) -> float:
    app = AppTest.from_file(home.BUNDLE / "app.py", default_timeout=120)
    app.query_params["model"] = model
    app.run()
    assert app.selectbox(key="model").value == model
    return median(seconds(app.text_input(key="text").set_value(t.text).run) for t in tweets[:15])


def while_training(data: Path, tweets: Sequence[Tweet]) -> dict[str, float]:
    """The page's answer time for each model, while a job trains the ensemble's readers."""
    order = Order.read(recipes.load("ensemble"), data)
    job = Job(order.folder)
    job.start(order.arguments(), prepare=order.freeze)
    try:
        while not job.state().share:
            assert job.state().status in ACTIVE, job.log_tail()
            time.sleep(0.5)
        return {name: page(name, tweets) for name in home.shipped()}
    finally:
        job.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="labelled tweets")
    parser.add_argument("--tweets", type=int, default=320)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = labelled.read(options.file).tweets
    # Neutral tweets are answered whole, with no model, and would flatter the ratio.
    tweets = [tweet for tweet in rows if tweet.sentiment != "neutral"][: options.tweets + 28]

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TWEETSPAN_HOME"] = scratch
        ways = {
            "RoBERTa-base, stock fp32": stock.plain(),
            "RoBERTa-base, int8 on ONNX Runtime": tuned(Path(scratch)),
        }
        ways |= {f"`{name}`": tweetspan.load(name).predict for name in home.shipped()}
        speeds = {name: throughput(predict, tweets) for name, predict in ways.items()}
        plain, best = (speed for speed, _ in list(speeds.values())[:2])
        print(f"{platform.machine()}, {torch.get_num_threads()} threads, {options.tweets} tweets\n")
        print(
            "| | Tweets a second | Against stock | Against int8 | One tweet |\n"
            "|---|--:|--:|--:|--:|"
        )
        for name, (speed, alone) in speeds.items():
            print(
                f"| {name} | {speed:,.0f} | {speed / plain:.1f}x | {speed / best:.1f}x "
                f"| {alone:.1f} ms |"
            )

        long = " ".join(tweet.text for tweet in rows)[:25_000]
        cli = "-m", "tweetspan"
        times = {
            "A cold script with the stock model": command(stock.__file__, TWEET),
            "`tweetspan --help`": command(*cli, "--help"),
            "`tweetspan predict`": command(*cli, "predict", TWEET),
            "`tweetspan predict`, 25,000 characters": command(*cli, "predict", "--", long),
            f"`tweetspan submit`, {len(rows):,} rows": command(
                *cli, "submit", options.file, "--out", Path(scratch, "out.csv")
            ),
            f"`tweetspan evaluate`, {len(rows):,} rows": command(*cli, "evaluate", options.file),
        }
        print("\n| | Seconds |\n|---|--:|")
        for name, value in times.items():
            print(f"| {name} | {value:.2f} |")

        idle = {name: page(name, tweets) for name in home.shipped()}
        busy = while_training(options.file, tweets)
        print("\n| The page's answer to a new tweet | Idle | While a run trains |\n|---|--:|--:|")
        for name, value in idle.items():
            print(f"| `{name}` | {1000 * value:.0f} ms | {1000 * busy[name]:.0f} ms |")


if __name__ == "__main__":
    main()
