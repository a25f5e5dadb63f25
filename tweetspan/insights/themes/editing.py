"""A user's changes. Each gives new themes, and leaves the rows that it is not about."""

from dataclasses import replace

import numpy as np

from tweetspan.errors import TweetspanError
from tweetspan.insights import words
from tweetspan.insights.groups import Mask
from tweetspan.insights.results import Results
from tweetspan.insights.themes import assigning, file
from tweetspan.insights.themes.features import Features, Space
from tweetspan.insights.themes.matching import Matcher, wording
from tweetspan.insights.themes.records import Side, Theme, Themes

_CLOSE = 0.4  # the score from which a row that has none of a new theme's words may join it


def rename(themes: Themes, side: Side, old: str, new: str) -> Themes:
    at, own = _editable(themes, side, old), list(themes.themes)
    theme = own.pop(at)
    own.insert(at, file.checked(Theme(side, new, theme.description or theme.name), own))
    return replace(themes, themes=own, edited=True)


def merge(themes: Themes, side: Side, name: str, into: str) -> Themes:
    """Merging a theme into Other removes it."""
    gone, kept, own = _editable(themes, side, name), themes.index(side, into), list(themes.themes)
    if gone == kept:
        raise TweetspanError("Choose two different themes.")
    both = ", ".join(filter(None, [own[kept].description, own[gone].description or name]))
    own[kept] = own[kept]._replace(description=both[: file.LONGEST_DESCRIPTION])
    del own[gone]
    of_row = np.where(themes.of_row == gone, kept, themes.of_row)
    return replace(themes, themes=own, of_row=of_row - (of_row > gone), edited=True)


def add(themes: Themes, results: Results, theme: Theme, out_of: str | None = None) -> Themes:
    """It takes the rows that have its words, or are closer to it than to any other theme.

    With `out_of`, it takes only that theme's rows: a split.
    """
    theme, of_row = file.checked(theme, themes.themes), themes.of_row.copy()
    rows = every = assigning.rows_of(results, theme.side)
    if out_of is not None:
        rows = rows[of_row[rows] == themes.index(theme.side, out_of)]
    rows = rows[~np.isin(rows, list(themes.moved))]
    if len(rows):
        rivals = [theme, *(t for t in themes.themes if t.side == theme.side and not t.is_other)]
        space = Space.of(results, every, [wording(one) for one in rivals])
        matcher = Matcher.of(space, rivals)

        def is_closest(features: Features) -> Mask:
            scores = matcher.scores(features)
            return (scores.argmax(1) == 0) & (scores[:, 0] >= _CLOSE)

        examples = filter(str.strip, wording(theme).split(","))
        has_words = words.pattern(theme.name, *examples).search
        worded = np.array([bool(has_words(results.texts[row])) for row in rows.tolist()])
        of_row[rows[worded | space.over(rows, is_closest)]] = len(themes.themes)
    return replace(themes, themes=[*themes.themes, theme], of_row=of_row, edited=True)


def move(themes: Themes, row: int, into: str) -> Themes:
    of_row = themes.of_row.copy()
    of_row[row] = themes.index(themes.themes[of_row[row]].side, into)
    return replace(themes, of_row=of_row, moved=themes.moved | {row}, edited=True)


def _editable(themes: Themes, side: Side, name: str) -> int:
    if themes.themes[at := themes.index(side, name)].is_other:
        raise TweetspanError(f"{name} holds what fits no theme. Split a theme off it instead.")
    return at
