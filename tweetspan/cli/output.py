"""Options that commands share, and what they write to the terminal."""

import codecs
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from tweetspan.errors import TweetspanError

if TYPE_CHECKING:
    from rich.progress import TaskID

    from tweetspan.training.progress import Step

ModelOption = Annotated[
    str,
    typer.Option("--model", help="A shipped model, a run's name, a folder or a hub repository."),
]
DeviceOption = Annotated[str, typer.Option("--device", help="auto, cpu, cuda or mps.")]
ThoroughOption = Annotated[
    bool, typer.Option("--thorough", help="Run every reader, stacker and reranker.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
TextArgument = Annotated[str, typer.Argument(help="The tweet, or - to read standard input.")]
SentimentOption = Annotated[
    str | None, typer.Option(help="negative, neutral or positive. Default: detect it.")
]
AnswerOption = Annotated[
    str, typer.Option(help="words, or kaggle for the competition's shifted span.")
]


def read_text(argument: str) -> str:
    """Standard input is UTF-8 whatever the locale, unless its bytes say that it is not."""
    if argument != "-":
        return argument
    raw = sys.stdin.buffer.read()
    marked = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16" if marked else "utf-8-sig", sys.stdin.encoding):
        with suppress(UnicodeDecodeError):
            return raw.decode(encoding).replace("\r\n", "\n").removesuffix("\n")
    raise TweetspanError("Standard input is not UTF-8 text. Convert it to UTF-8.")


def inert(text: str) -> str:
    """Users' text on one line, with no control character that a terminal would obey."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def print_table(rows: Iterable[Iterable[str]]) -> None:
    table = [[inert(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def note(message: str) -> None:
    print(inert(message), file=sys.stderr, flush=True)


class Bars:
    """Progress on standard error: live bars in a terminal, and a line every tenth in a log."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import Progress

        self.live = Progress(
            console=Console(stderr=True), disable=not sys.stderr.isatty(), redirect_stdout=False
        )
        self._tasks: dict[str, TaskID] = {}
        self._tenths: dict[str, int] = {}

    def note(self, message: str) -> None:
        note(message)

    def plan(self, costs: Mapping[str, float]) -> None:
        pass  # bars appear as their stages begin

    def step(self, stage: str, step: "Step") -> None:
        if not self.live.disable:
            if stage not in self._tasks:
                self._tasks[stage] = self.live.add_task(
                    stage, total=step.total, completed=step.done
                )
            self.live.update(self._tasks[stage], completed=step.done)
        elif (tenths := step.done * 10 // step.total) != self._tenths.get(stage, 0):
            self._tenths[stage] = tenths
            loss = f", loss {sum(step.losses.values()):.3f}" if step.losses else ""
            note(f"{stage}: {step.done:,} of {step.total:,}{loss}")


@contextmanager
def counting(rows: int) -> Iterator[Callable[[int], None]]:
    """A bar, in a terminal only, to be told how many rows are done so far."""
    with Bars().live as live:
        task = live.add_task("Predicting", total=rows)
        yield lambda done: live.update(task, completed=done)
        live.remove_task(task)
