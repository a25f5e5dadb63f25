"""What the page is about: a file, some of its rows, a sentiment, and what was clicked."""

import datetime
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import streamlit as st

from tweetspan.insights import groups
from tweetspan.insights.groups import Groups, Mask
from tweetspan.insights.results import Filter, Results
from tweetspan.insights.themes import summary
from tweetspan.insights.themes.records import SIDE_OF, Side, Themes
from tweetspan.jobs.tasks import Extract
from tweetspan.tables.exports import storable
from tweetspan.types import SENTIMENTS, Sentiment
from tweetspan.ui import files, text

_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
_ORDERS = {"Day first": True, "Month first": False}
_PICKS = "theme", "group", "period", "spans", "topics", "targets", "opinions"
_VALUES = 2000  # of a column, the commonest are offered as filters
_DAYS = datetime.date(1980, 1, 1), datetime.date(2100, 12, 31)


@dataclass(frozen=True)
class Scope:
    result: files.Result
    results: Results
    themes: Themes
    filter: Filter
    rows: Mask  # that the filter keeps
    sentiment: Sentiment
    by: str | None  # a column
    comparable: list[str]  # the columns that it could be, as they are shown
    dated: bool  # whether the file has dates that can be read

    @property
    def side(self) -> Side:
        return SIDE_OF[self.sentiment]

    @cached_property
    def ranked(self) -> Groups:
        return summary.ranked(self.results, self.themes, self.sentiment, self.rows)

    @cached_property
    def split(self) -> Groups | None:
        values = self.results.columns.values
        return groups.commonest(values(self.by), self.rows) if self.by else None

    @cached_property
    def times(self) -> Groups | None:
        days = self.results.columns.days
        return groups.by_time(days(self.filter.day_first), self.rows) if self.dated else None


def pick(**picks: str | None) -> None:
    """Narrow the listed tweets to these, in place of what was picked before."""
    for key in _PICKS:
        st.query_params.pop(key, None)
    st.query_params.update({key: storable(value) for key, value in picks.items() if value})


def picked(key: str, among: Groups | None) -> str | None:
    """A link may name what is no longer there."""
    value = st.query_params.get(key)
    return value if among and value in among.names else None


def file_picker() -> files.Result | None:
    """The newest file, or the sample until there is one. A link names a job, never a path."""
    done = {j.name: (j.folder, t) for j, t in Extract.every().items() if j.state().status == "done"}
    if "file" in st.session_state:  # from another page
        st.query_params["file"] = st.session_state.pop("file")
    titles = {key: f"{storable(t.name)} ({t.model}, {key[-4:]})" for key, (_, t) in done.items()}
    titles[files.SAMPLE] = "Sample (model-written)"
    linked = st.query_params.setdefault("file", next(iter(titles)))

    def changed() -> None:
        st.query_params["file"] = st.session_state.pop(f"file-{linked}")
        st.session_state.update(by=None, columns=[], since=None, until=None, dates=None)
        pick()

    st.selectbox(
        "File",
        titles,
        list(titles).index(linked) if linked in titles else None,
        format_func=titles.__getitem__,
        key=f"file-{linked}",
        on_change=changed,
        width=260,
    )
    if linked not in titles:
        st.warning("The file that this link names was deleted, or is not finished. Choose another.")
        return None
    return files.result(done[linked][0] if linked in done else None)


def choose(result: files.Result, results: Results, themes: Themes) -> Scope:
    table = result.table
    day_first, dated = _date_order(result)
    own = {table.role("text"), table.role("span"), table.role("date") if dated else None}
    names = {storable(n): n for i, n in enumerate(table.grid.header) if n and i not in own}
    roles = {table.role("id"), table.role("sentiment")}
    others = [shown for shown, name in names.items() if table.grid.header.index(name) not in roles]
    by = st.selectbox(
        "Compare by",
        others,
        None,
        key="by",
        bind="query-params",
        placeholder="A column",
        on_change=_compare,
        width=190,
    )
    with st.popover("Filter", icon=":material/filter_list:", key="filter"):
        wanted = _filter(results, names, day_first, dated)
    linked = st.query_params.get("feeling")
    sentiment = next((one for one in SENTIMENTS if one == linked), SENTIMENTS[0])
    rows, column = results.columns.select(wanted), names.get(by or "")
    return Scope(result, results, themes, wanted, rows, sentiment, column, others, dated)


def headline(scope: Scope) -> None:
    """The count of each sentiment, on the button that shows it."""

    def show(sentiment: Sentiment) -> None:
        st.query_params["feeling"] = sentiment
        pick()

    totals = scope.results.totals(scope.rows)
    with st.container(gap="xsmall"):
        for column, (name, count) in zip(st.columns(len(totals)), totals.items(), strict=True):
            share = count / max(sum(totals.values()), 1)
            column.button(
                f"**{share:.0%}** {name} · {count:,}",
                key=f"show-{name}",
                on_click=show,
                args=(name,),
                type="primary" if name == scope.sentiment else "secondary",
                width="stretch",
            )
        kept = f" The filter keeps {scope.rows.sum():,}: {scope.filter}."
        about = f"Rows: {scope.result.spans.summary()}.{kept if str(scope.filter) else ''}"
        st.caption(text.plain(storable(about)))
    st.html(f"<style>{_STYLE}</style>")


def _compare() -> None:
    st.query_params.pop("group", None)
    if st.session_state.by and st.session_state.get("view") == "Themes":
        st.session_state.view = "Compare"


def _date_order(result: files.Result) -> tuple[bool | None, bool]:
    """Whether the day comes first, and whether there are dates to go by."""
    if not result.columns.has_ambiguous_dates:
        return None, result.columns.has_dates(None)
    label = "Dates such as 01/02 have the"
    order = st.segmented_control(label, list(_ORDERS), key="dates", bind="query-params")
    return (_ORDERS[order], result.columns.has_dates(_ORDERS[order])) if order else (None, False)


def _filter(results: Results, names: dict[str, str], day_first: bool | None, dated: bool) -> Filter:
    values, days = {}, []
    for shown in st.multiselect("Columns", names, key="columns", bind="query-params", width=340):
        options = results.columns.values(names[shown]).names[:_VALUES]
        if kept := st.multiselect(
            text.plain(shown), options, key=f"in-{shown}", bind="query-params", width=340
        ):
            values[names[shown]] = kept
    with st.container(horizontal=True, width=340):
        for key, label in ("since", "From"), ("until", "To"):
            day = dated and st.date_input(label, None, *_DAYS, key=key, bind="query-params")
            days.append(day or None)
    distinct = st.checkbox("Leave out retweets and repeats", key="distinct", bind="query-params")
    return Filter(values, days[0], days[1], distinct, day_first)
