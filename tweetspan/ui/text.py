"""Words that come from users or from errors, kept as words."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import streamlit as st

from tweetspan.errors import OUT_OF_MEMORY, TweetspanError
from tweetspan.tables.exports import storable


def plain(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def notes(lines: Iterable[str]) -> None:
    """What a reader skipped or changed."""
    if shown := [plain(storable(line)) for line in lines]:
        st.caption("  \n".join(shown))


def path(typed: str) -> Path:
    """File managers put quotation marks around a copied path."""
    return Path(os.path.expanduser(typed.strip().strip("\"'")))  # noqa: PTH111 (Path's raises)


@contextmanager
def errors(show: Callable[[str], object] = st.error) -> Iterator[None]:
    """Show what the user can put right as a message, and carry on after the block."""
    try:
        yield
    except (TweetspanError, OSError) as error:
        show(plain(storable(str(error))))
    except MemoryError:
        show(OUT_OF_MEMORY)


def deferred_errors(key: str) -> AbstractContextManager[None]:
    """For a callback, whose own messages would land above the page's title."""
    return errors(lambda message: st.session_state.update({f"error-{key}": message}))


def show_deferred(key: str) -> None:
    if message := st.session_state.pop(f"error-{key}", None):
        st.error(message)
