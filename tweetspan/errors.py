"""The one exception that users are meant to see."""

from collections.abc import Iterable


class TweetspanError(ValueError):
    """Something the user can put right. The message is one line and says how."""


def unknown(kind: str, given: object, valid: Iterable[str]) -> TweetspanError:
    return TweetspanError(f"Unknown {kind} {given!r:.80}. Choose from: {', '.join(valid)}.")


def first_line(error: BaseException) -> str:
    """A library's complaint, cut to fit inside one of our messages."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
