"""Candidates: a tweet's top five, and how often the right span is among them."""

import streamlit as st

from tweetspan.analysis import ranking
from tweetspan.ui import focus, highlight, names, shell, widgets
from tweetspan.ui.charts import bars, curves, style

with shell.page("Candidates", "The spans that the model put forward.", wide=True):
    on = focus.controls()
    found = on.show()
    widgets.heading(
        "This tweet's candidates",
        f"Best first, with the confidence in each and its Jaccard with the label. {names.JACCARD}"
        if on.label
        else "Best first, with the confidence in each.",
    )
    st.html(highlight.candidates(found, [on.jaccard(c.start, c.end) for c in found.candidates]))

    study = focus.rows(on)
    left, right = st.columns(2, gap="large")
    with left:
        bounds, offered = study.derive(ranking.upper_bounds), study.stored.scores.shape[2]
        widgets.heading(
            "The upper bound",
            f"The {on.answer} answer's Jaccard on {len(study):,} rows, if an oracle "
            "chose among the "
            "first k. It is a bound, and no reachable score: several spans are often equally fair.",
        )
        lines = {name: (range(1, len(best) + 1), best) for name, best in bounds.items()}
        across = {"title": {"text": f"k (the first {offered} are ranked)"}, "dtick": 1}
        widgets.chart(curves.lines(lines, across, "Best Jaccard", 320), "bounds")
    with right:
        widgets.heading(
            "Misranked, or never proposed?",
            f"Whether a span that scores 1 is among the {offered} candidates. Better ranking can "
            "only fix the misranked rows in full.",
        )
        fates = study.derive(ranking.fates)
        notes = [f"{rows:,} rows, {lost:.3f} lost" for rows, lost in fates.values()]
        counts, colours = (
            [rows for rows, _ in fates.values()],
            [style.GOOD, style.ACCENT, style.BAD],
        )
        widgets.chart(bars.ranked(list(fates), counts, notes, colours, step=44), "fates")
        st.caption(
            "Upper bound at k = "
            + ", ".join(f"{k}: **{best:.3f}**" for k, best in enumerate(bounds["all"][:5], 1))
        )
