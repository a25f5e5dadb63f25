"""The left of the page: themes, themes by group, themes over time, and phrases."""

import streamlit as st

from tweetspan.insights import phrases
from tweetspan.insights.crosstabs import Crosstab
from tweetspan.insights.groups import Groups
from tweetspan.ui import text, widgets
from tweetspan.ui.charts import bars, style
from tweetspan.ui.themes import charts
from tweetspan.ui.themes.scope import Scope, pick, picked

_KINDS: dict[str, phrases.Kind] = {kind.title(): kind for kind in ("topics", *phrases.KINDS)}
_PHRASES = 18
_OFFERED = 20  # columns


def draw(scope: Scope) -> None:
    views = {"Themes": _themes, "Compare": _compare, "Over time": _over_time, "Phrases": _phrases}
    view = widgets.switch("View", list(views), "view", label_visibility="collapsed")
    if scope.ranked.counts(scope.rows).any():
        views[view](scope)
    else:
        st.info(f"No row here is {scope.sentiment}.")


def _themes(scope: Scope) -> None:
    names, counts = scope.ranked.names, scope.ranked.counts(scope.rows).tolist()
    st.caption(f"Each {scope.sentiment} tweet counts once, under its main theme. Click a bar.")
    notes = [f"{count:,} · {count / sum(counts):.0%}" for count in counts]
    colour, chosen = style.SENTIMENT[scope.sentiment], picked("theme", scope.ranked)
    figure = bars.ranked(names, counts, notes, colour, chosen, step=34)
    figure.layout.yaxis.ticktext = [style.label(name, 38) for name in names]
    widgets.chart(figure, "themes", lambda _, at: pick(theme=names[at]))


def _compare(scope: Scope) -> None:
    if scope.split is None:
        st.caption(
            "Compare by which column?"
            if scope.comparable
            else "This file has no column to compare by."
        )
        with st.container(horizontal=True):
            for name in scope.comparable[:_OFFERED]:
                st.button(text.plain(name), key=f"by-{name}", on_click=widgets.choose(by=name))
        return
    st.caption(
        f"Shares of each group's {scope.sentiment} tweets; the top row is of all its tweets. ▲ and "
        "▼: higher or lower than chance explains. Click a number."
    )
    _grid(scope, scope.split, "group")


def _over_time(scope: Scope) -> None:
    if (times := scope.times) is None:
        st.info("This needs a column of dates, and to know whether the day or the month is first.")
        return
    theme = picked("theme", scope.ranked)
    kinds, name = (scope.ranked, theme) if theme else (scope.results.sentiments, scope.sentiment)
    if split := scope.split:
        tables = {
            group: Crosstab.of(kinds, times, split.of_row == at, len(split.names))
            for at, group in enumerate(split.names)
        }
    else:
        tables = {name: Crosstab.of(kinds, times, scope.rows)}
    st.caption(
        f"**{text.plain(theme or f'All {name}')}**: tweets each {times.period}. ▲ is a larger "
        f"share of that {times.period}'s tweets than chance explains. Click a point or a number."
    )

    def clicked(trace: int, at: int) -> None:
        pick(theme=theme, period=times.names[at], group=split.names[trace] if split else None)

    colour = None if split else style.SENTIMENT[scope.sentiment]
    widgets.chart(charts.lines(tables, name, colour), "lines", clicked)
    _grid(scope, times, "period")


def _grid(scope: Scope, groups: Groups, key: str) -> None:
    lead = Crosstab.of(scope.results.sentiments, groups, scope.rows)
    themes = Crosstab.of(scope.ranked, groups, scope.rows)

    def clicked(trace: int, at: int) -> None:
        pick(theme=[None, *themes.names][trace], **{key: groups.names[at]})

    widgets.chart(charts.grid(lead, themes, scope.sentiment), f"grid-{key}", clicked)


def _phrases(scope: Scope) -> None:
    with st.container(horizontal=True):
        kind = _KINDS[widgets.switch("Phrases", list(_KINDS), "kind")]
        order = widgets.switch(
            "Rank by",
            phrases.ORDERS,
            "ranking",
            help="**count** is how many tweets have the phrase, **lean** how much it belongs to "
            "this sentiment, and **both** how surely it is more common here than by chance.",
        )
    with st.spinner("Counting phrases…"):
        found = scope.results.phrases.top(kind, scope.sentiment, scope.rows, order, _PHRASES)
    if not found:
        st.caption("These tweets have none.")
        return
    st.caption(f"Tweets · how many of all its uses are {scope.sentiment}. Click a bar.")
    names, notes = [p.phrase for p in found], [f"{p.tweets:,} · {p.lean:.0%}" for p in found]
    colour, chosen = style.SENTIMENT[scope.sentiment], st.query_params.get(kind)
    figure = bars.ranked(names, [p.tweets for p in found], notes, colour, chosen, step=25)
    widgets.chart(figure, "phrases", lambda _, at: pick(**{kind: names[at]}))
