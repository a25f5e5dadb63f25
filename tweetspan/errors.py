"""The one exception that users are meant to see."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

Question = Literal["encoding", "sheet", "header", "quotes", "text", "span", "labels", "dates"]
OUT_OF_MEMORY = "There is not enough memory. Split the file, or close other programs."
_EDITS: dict[Question, str] = {
    "encoding": "Save it as UTF-8.",
    "sheet": "Save the one you want as a file of its own.",
    "header": "Put a row of names on top, with 'text' over the texts.",
    "quotes": "Save it again from a spreadsheet, as CSV or xlsx.",
    "text": "Name one column 'text'.",
    "span": "Name the column of labelled spans 'selected_text'.",
    "labels": "Write labels as negative, neutral or positive.",
    "dates": "Write the dates as 2026-02-01.",
}


class TweetspanError(ValueError):
    """Something the user can put right. The message is one line and says how."""


class Unclear(TweetspanError):
    """A file can be read in more ways than one. By default, the remedy is to change the file."""

    def __init__(self, cause: str, question: Question, answers: Sequence[str] = ()) -> None:
        super().__init__(cause, question, answers)
        self.cause, self.question, self.answers = cause, question, answers
        self.remedy = _EDITS[question]

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


@contextmanager
def advising(remedies: Mapping[Question, str]) -> Iterator[None]:
    """Within this, an `Unclear` names the option or the control that answers it."""
    try:
        yield
    except Unclear as error:
        error.remedy = remedies.get(error.question, error.remedy)
        raise


def unknown(kind: str, given: object, valid: Iterable[str]) -> TweetspanError:
    return TweetspanError(f"Unknown {kind} {given!r:.80}. Choose from: {', '.join(valid)}.")


def first_line(error: BaseException) -> str:
    """A library's complaint, cut to fit inside one of our messages."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
