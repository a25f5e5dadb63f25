"""`tweetspan explain`."""

import json
from dataclasses import asdict
from typing import Annotated, cast

import typer

import tweetspan
from tweetspan.cli.output import (
    AnswerOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    SentimentOption,
    TextArgument,
    ThoroughOption,
    inert,
    read_text,
)
from tweetspan.errors import TweetspanError
from tweetspan.explain import METHODS, TARGETS
from tweetspan.types import NOT_ENGLISH, Answer

_BAR = 24  # characters


def explain(
    text: TextArgument,
    sentiment: SentimentOption = None,
    method: Annotated[str, typer.Option(help=f"{', '.join(METHODS)}.")] = "integrated-gradients",
    target: Annotated[
        str | None, typer.Option(help=f"{', '.join(TARGETS)}. Default: span.")
    ] = None,
    candidate: Annotated[int, typer.Option(help="Which span, by its rank, or which opinion.")] = 1,
    part: Annotated[
        str | None, typer.Option(help="A reader or stacker. Default: the first.")
    ] = None,
    answer: AnswerOption = "words",
    model: ModelOption = "fast",
    device: DeviceOption = "auto",
    thorough: ThoroughOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show how much each word did for a tweet's span or sentiment."""
    from tweetspan.spans.language import is_foreign

    if is_foreign(text := read_text(text)):
        raise TweetspanError(NOT_ENGLISH)
    loaded = tweetspan.load(model, device, thorough=thorough)
    from tweetspan.explain import attribution

    result = attribution.explain(
        loaded,
        loaded.trace(text, sentiment, cast(Answer, answer)),
        method=method,
        target=target,
        candidate=candidate,
        part=part,
        device=device,
    )
    if as_json:
        print(json.dumps(asdict(result)))
        return
    print(f"span        {inert(result.selected_text)}\nsentiment   {result.sentiment}")
    print(f"explained   {TARGETS[result.target]}: {result.probability:.2f}")
    print(f"by          {result.part} of {result.model}, with {METHODS[result.method]}")
    if result.error is not None:
        print(f"error       {result.error:.1%} after {result.steps} steps")
    last = result.deletion[-1]
    print(
        f"deletion    {last.best_first:.2f} without the top {last.words} word(s), "
        f"{last.at_random:.2f} without as many at random\n"
    )
    peak = max(abs(word.score) for word in result.words) or 1
    for word in result.words:
        bar = "-+"[word.score > 0] * round(_BAR * abs(word.score) / peak)
        print(f"{word.score:+7.3f}  {bar:<{_BAR}}  {inert(word.text)}")
