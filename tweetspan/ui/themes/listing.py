"""The right of the page: the tweets behind the number that was clicked."""

import numpy as np
import regex
import streamlit as st

from tweetspan.insights import phrases, words
from tweetspan.insights.groups import Mask
from tweetspan.insights.report.contents import during
from tweetspan.insights.themes import summary
from tweetspan.tables.exports import storable
from tweetspan.ui import rows, text, widgets
from tweetspan.ui.themes import editor
from tweetspan.ui.themes.scope import Scope, pick, picked

_PAGE = 6


def draw(scope: Scope) -> None:
    ways = {"theme": scope.ranked, "group": scope.split, "period": scope.times}
    picks = {
        key: (value, groups)
        for key, groups in ways.items()
        if groups and (value := picked(key, groups))
    }
    values = {key: value for key, (value, _) in picks.items()}
    within, said = scope.ranked.of_row >= 0, []
    for value, groups in picks.values():
        within = within & groups.rows(value)
        said.append(during(groups.period, value) if groups.period else value)
    found, sought = within, None
    for kind in phrases.KINDS:
        if phrase := st.query_params.get(kind):
            found = scope.results.phrases.mentions(kind).having(phrase, found)
            said.append(f"with “{phrase[:60]}”")
            sought = words.pattern(phrase[:200]) if kind == "topics" else None
    count = int(found.sum())
    widgets.heading(
        f"{count:,} {scope.sentiment} tweet{'' if count == 1 else 's'}",
        f"**{text.plain(' · '.join(said))}**" if said else f"Typical ones first. {rows.KEY}",
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        for key, way in ways.items():
            if way and (key != "period" or st.session_state.get("view") == "Over time"):
                _picker(key, way.names, values)
        if said:
            st.button("Show all", on_click=pick, type="tertiary", icon=":material/close:")
    if picks:
        _phrases(scope, within, values)
    _tweets(scope, found, sought, f"page-{scope.sentiment}-{said}-{scope.filter}-{count}")


def _picker(kind: str, names: list[str], picks: dict[str, str]) -> None:
    """What a click on the charts does, for the keyboard."""
    key = f"pick-{kind}"
    st.session_state[key] = picks.get(kind)  # the address decides, as a click changes that too
    st.selectbox(
        f"List a {kind}",
        names,
        None,
        format_func=storable,
        key=key,
        on_change=lambda: pick(**picks | {kind: st.session_state[key]}),
        placeholder=f"Any {kind}",
        label_visibility="collapsed",
    )


def _phrases(scope: Scope, within: Mask, picks: dict[str, str]) -> None:
    """The commonest targets and opinions, each of which narrows the list."""
    labels: dict[phrases.Kind, str] = {"targets": "About", "opinions": "They say"}
    for kind, label in labels.items():
        counts = scope.results.phrases.mentions(kind).commonest(within, summary.PHRASES)
        if not counts:
            continue
        chosen = st.query_params.get(kind)
        key = f"{kind}-{picks}-{chosen}"

        def changed(kind: str = kind, key: str = key) -> None:
            pick(**picks, **{kind: st.session_state.pop(key)})

        shown = {phrase: f"{text.plain(phrase[:30])} · {n:,}" for phrase, n in counts.items()}
        default = chosen if chosen in counts else None
        st.pills(
            label,
            shown,
            default=default,
            format_func=shown.__getitem__,
            key=key,
            on_change=changed,
            wrap=True,
        )


def _tweets(scope: Scope, found: Mask, sought: regex.Pattern[str] | None, key: str) -> None:
    results, every = scope.results, np.flatnonzero(found)
    first = np.array(summary.typical(results, every, picked("theme", scope.ranked) or ""), np.int64)
    ordered, listed = np.r_[first, every[~np.isin(every, first)]], st.container(gap=None)
    for row in ordered[widgets.paged(len(ordered), _PAGE, key)].tolist():
        facts = [scope.ranked.names[scope.ranked.of_row[row]]]
        if scope.by:
            values = results.columns.values(scope.by)
            facts.insert(0, values.names[values.of_row[row]][:40])
        if scope.dated and not np.isnat(day := results.columns.days(scope.filter.day_first)[row]):
            facts.insert(0, str(day))
        with listed.container(horizontal=True, wrap=False, gap="xsmall", key=f"tweet-{row}"):
            st.html(rows.one(results.texts[row], results.spans, row, facts, sought))
            editor.mover(scope, row)
