"""A themes file: one theme a line, as `name` or `name: description or example words`."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from tweetspan.errors import TweetspanError
from tweetspan.insights.themes.records import SIDES, Theme

MOST, LONGEST_NAME, LONGEST_DESCRIPTION = 200, 100, 2000
_MOST_BYTES = 1 << 20
_COLON = re.compile(r"(?<!\d):|:(?!\d)")  # but not that of 7:40
_COMMENT = re.compile(r"#(?:\s|$)")  # but not a hashtag


def read(path: Path) -> list[Theme]:
    if not path.is_file():
        raise TweetspanError(f"There is no themes file {path}. Give one, or auto to find themes.")
    with path.open("rb") as file:
        return parse(file.read(_MOST_BYTES + 1), path.name)


def parse(content: bytes, name: str) -> list[Theme]:
    """A theme serves both sides, unless it stands under `# complaints` or `# praise`."""
    themes, sides = list[Theme](), SIDES
    for number, line in enumerate(map(str.strip, _decoded(content, name).splitlines()), 1):
        if _COMMENT.match(line):
            sides = tuple(side for side in SIDES if side == line[1:].strip().lower()) or sides
        elif line:
            own, description, *_ = *_COLON.split(line, 1), ""
            try:
                themes += [checked(Theme(side, own, description), themes) for side in sides]
            except TweetspanError as error:
                raise TweetspanError(f"{name}, line {number}: {error}") from None
    if all(theme.is_other for theme in themes):
        raise TweetspanError(f"{name} has no themes. Write one a line, as in 'Delays: late, wait'.")
    return themes


def checked(theme: Theme, others: Sequence[Theme]) -> Theme:
    """On one line, and such that a themes file can hold it beside the others."""
    name, description = " ".join(theme.name.split()), " ".join(theme.description.split())
    taken = [other.name.casefold() for other in others if other.side == theme.side]
    if not name:
        raise TweetspanError("A theme needs a name.")
    if _COLON.search(name) or _COMMENT.match(name):
        raise TweetspanError("A theme's name cannot hold a colon, or start with '# '.")
    if len(name) > LONGEST_NAME or len(description) > LONGEST_DESCRIPTION:
        raise TweetspanError(
            f"A theme's name has up to {LONGEST_NAME} characters, and its description, after a "
            f"colon, up to {LONGEST_DESCRIPTION:,}."
        )
    if name.casefold() in taken:
        raise TweetspanError(f"There is already a theme named {name!r}.")
    if len(taken) > MOST:
        raise TweetspanError(f"There can be up to {MOST} themes.")
    return Theme(theme.side, name, description)


def written(themes: Sequence[Theme]) -> str:
    lines = []
    for side in SIDES:
        own = [theme for theme in themes if theme.side == side and not theme.is_other]
        lines += [f"# {side}", *(": ".join(filter(None, theme[1:])) for theme in own), ""]
    return "\n".join(lines)


def _decoded(content: bytes, name: str) -> str:
    marked = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if len(content) > _MOST_BYTES or (b"\0" in content and not marked):
        raise TweetspanError(f"{name} is no themes file. That is plain text, one theme a line.")
    try:
        return content.decode("utf-16" if marked else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")  # as Excel and old Notepad save
