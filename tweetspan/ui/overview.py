"""The top of the Phrases page: which file, how it is split, and its sentiment counts."""

import numpy as np
import streamlit as st

from tweetspan.insights.groups import Groups
from tweetspan.insights.phrases import Mask
from tweetspan.jobs.tasks import Extract
from tweetspan.tables.dates import AmbiguousDates
from tweetspan.tables.exports import storable
from tweetspan.types import SENTIMENTS, Sentiment
from tweetspan.ui import files, text, widgets
from tweetspan.ui.charts import bars, style

_ORDERS = {"Day first": True, "Month first": False}


def pick(kind: str = "", phrase: str = "") -> None:
    """Narrow the tweets to one phrase, or to none."""
    for key in "topics", "spans":
        st.query_params.pop(key, None)
    if kind:
        st.query_params[kind] = storable(phrase)


def file_picker(tasks: dict[str, Extract]) -> str:
    """The newest file, or the sample until there is one. A link names a job, never a path."""
    if "file" in st.session_state:  # from another page
        st.query_params["file"] = st.session_state.pop("file")
    options, linked = [*tasks, files.SAMPLE], st.query_params.get("file")
    titles = {
        key: f"{storable(task.name)} ({task.model}, {key[-4:]})" for key, task in tasks.items()
    }

    def changed() -> None:
        st.query_params["file"] = st.session_state[f"file-{linked}"]
        pick()

    return st.selectbox(
        "File",
        options,
        options.index(linked) if linked in options else 0,
        format_func=lambda key: titles.get(key, "Sample (model-written)"),
        key=f"file-{linked}",
        on_change=changed,
        width=250,
    )


def split_picker(result: files.Result) -> Groups | None:
    table = result.table
    own = {table.role(role) for role in ("text", "id", "span")}
    names = {storable(n): i for i, n in enumerate(table.grid.header) if n and i not in own}
    name = st.selectbox(
        "Split by", names, None, key="split", bind="query-params", placeholder="Nothing", width=170
    )
    if name is None:
        return None
    try:
        return result.split(names[name], None)
    except AmbiguousDates:
        order = st.segmented_control("Dates such as 01/02 have the", _ORDERS)
    return result.split(names[name], _ORDERS[order]) if order else None


def counts(result: files.Result, split: Groups | None, feeling: Sentiment) -> Mask:
    """Draw the counts, and return the rows of the chosen group."""
    corpus, rows = result.corpus, np.ones(len(result.table), bool)
    totals = corpus.totals()
    copies = int((corpus.sentiment >= 0).sum()) - sum(totals.values())
    about = f"{result.spans.summary()}." + f" {copies:,} retweets and copies count once." * bool(
        copies
    )

    def clicked(sentiment: int, **more: str) -> None:
        st.session_state.update(feeling=SENTIMENTS[sentiment], **more)
        pick()

    if split is None:
        widgets.heading("Sentiment", f"Tweets of each. Click a bar. Rows: {about}")
        notes = [
            f"{count:,} · {count / max(sum(totals.values()), 1):.0%}" for count in totals.values()
        ]
        colours = [style.SENTIMENT[name] for name in SENTIMENTS]
        figure = bars.ranked(SENTIMENTS, list(totals.values()), notes, colours, feeling)
        widgets.chart(figure, "counts", lambda _, at: clicked(at))
        return rows

    title = f"by {split.period}" if split.period else f"by {text.plain(st.session_state.split)}"
    widgets.heading(
        f"Sentiment {title}", f"Click a bar to see its phrases and tweets. Rows: {about}"
    )
    each = [corpus.totals(split.of_row == index) for index in range(len(split.names))]
    figure = bars.stacked(
        split.names, {s: [one[s] for one in each] for s in SENTIMENTS}, horizontal=False
    )
    names = [storable(name) for name in split.names]
    widgets.chart(figure, "groups", lambda trace, at: clicked(trace, group=names[at]))
    group = st.selectbox(
        "Group",
        names,
        None,
        key="group",
        bind="query-params",
        placeholder="Every group",
        label_visibility="collapsed",
        width=250,
    )
    return rows if group is None else split.of_row == names.index(group)
