"""The Errors page's views of a set. Each draws itself and returns the rows to list below it."""

import pandas as pd
import streamlit as st

from tweetspan.analysis import faults, slices
from tweetspan.analysis.study import KINDS, Study
from tweetspan.spans.metrics import bootstrap
from tweetspan.store import home, runs
from tweetspan.ui import names, studies, submissions, text, widgets
from tweetspan.ui.charts import bars, curves, style
from tweetspan.ui.focus import Focus

_SUBMISSION = "a Kaggle submission"


def headline(study: Study, focus: Focus) -> None:
    columns = widgets.figures(4)
    for column, (name, (score, whole)) in zip(columns, study.scores.items(), strict=False):
        with column.container(border=True, gap=None):
            st.metric(f"{name.capitalize()}: {score.rows:,} rows", f"{score.mean:.3f}")
            st.caption(f"{score.low:.3f} to {score.high:.3f}  \nwhole tweet {whole:.3f}")
    about = [
        f"Mean Jaccard of the **{focus.answer}** answer, with its 95% interval and the score of "
        f"answering with the whole tweet. {names.JACCARD}"
    ]
    if study.of_a_model and focus.manifest.usual != focus.manifest.thorough:
        about.append("Rows also go through the stages that the model keeps on demand.")
    if folds := study.frame.out_of_fold.sum():
        about.append(f"{folds:,} rows are answered out of fold, by less than the whole model.")
    if corrected := study.frame.corrected.sum():
        about.append(
            f"**Your corrections are the labels of {corrected:,} of these rows.** With the "
            f"file's own, the mean is {study.frame.uncorrected.mean():.3f}."
        )
    if focus.source.name == "sample":
        about.append(studies.SAMPLE_NOTE)
    st.caption(" ".join(about))


def kinds(study: Study) -> pd.DataFrame:
    left, right = st.columns([3, 2], gap="large")
    with left:
        widgets.heading(
            "Where the points go",
            "Jaccard lost to each kind, and in how many rows. Click a bar to list them.",
        )
        titles, lost = study.losses.index.tolist(), study.losses
        notes = [
            f"{points:.3f} in {rows:,}" for rows, points in zip(lost.rows, lost.points, strict=True)
        ]
        chosen = st.session_state.get("kind")
        if titles:
            figure = bars.ranked(titles, lost.points.tolist(), notes, chosen=chosen)
            widgets.chart(figure, "kinds", lambda _, at: st.session_state.update(kind=titles[at]))
        st.caption(KINDS.get(chosen or "", ""))
    if study.of_a_model:
        with right:
            _stages(study)
    return study.frame


def _stages(study: Study) -> None:
    widgets.heading("What each stage adds", "Paired, with 95% intervals, to the stage before.")
    gains = study.gains
    first, *later = gains
    st.markdown(f"The {first} add **{gains[first].mean:+.3f}** to the whole tweet.")
    if later:
        values = [gains[name].mean for name in later]
        errors = [(gains[name].high - gains[name].low) / 2 for name in later]
        notes = [f"{value:+.4f} ± {error:.4f}" for value, error in zip(values, errors, strict=True)]
        widgets.chart(bars.ranked(later, values, notes, errors=errors), "gains")
    results = runs.Results.read(home.model(st.session_state.model) / runs.RESULTS)
    if valid := [
        f"{s.name} {s.jaccard['valid'].mean:.3f}" for s in results.stages if "valid" in s.jaccard
    ]:
        count = results.headline()["valid"].rows
        st.caption(
            f"On its own {count:,} validation rows, with the {results.answer} answer: "
            f"{', '.join(valid)}."
        )


def sliced(study: Study) -> pd.DataFrame:
    features = study.derive(slices.features)
    if not features:
        st.info("These rows are all alike, so there is nothing to slice.")
        return study.frame
    left, middle, right = st.columns([4, 4, 3], gap="large")
    with middle:
        widgets.heading("Slice by", "Mean Jaccard, with 95% intervals. Click a bar.")
        feature = st.selectbox(
            "Slice by", features, key="by", bind="query-params", label_visibility="collapsed"
        )
        table = slices.scores(study, features[feature])
        values = table.name.tolist()
        chart = st.container()
        value = st.selectbox(
            "Slice",
            values,
            None,
            key="slice",
            bind="query-params",
            placeholder="Every slice",
            label_visibility="collapsed",
        )
        notes = [
            f"{mean:.3f} in {rows:,}" for mean, rows in zip(table.jaccard, table.rows, strict=True)
        ]
        errors = (1.96 * table.error.fillna(0)).tolist()
        with chart:
            figure = bars.ranked(
                values, table.jaccard.tolist(), notes, chosen=value, errors=errors, step=26
            )
            widgets.chart(figure, "slices", lambda _, at: st.session_state.update(slice=values[at]))
    with left:
        widgets.heading(
            "The worst slices", "How far each is below other rows of its sentiments. Click a bar."
        )
        worst = study.derive(slices.worst)
        if worst.empty:
            st.caption("None is clearly worse than the rest.")
        else:
            picks = list(zip(worst.feature, worst.name, strict=True))
            notes = [
                f"-{gap:.3f} in {rows:,}"
                for gap, rows in zip(worst.shortfall, worst.rows, strict=True)
            ]
            titles = [f"{by.removeprefix('column ')}: {name}" for by, name in picks]
            figure = bars.ranked(titles, worst.shortfall.tolist(), notes, style.BAD)
            widgets.chart(
                figure,
                "worst",
                lambda _, at: st.session_state.update(by=picks[at][0], slice=picks[at][1]),
            )
    if study.of_a_model:
        with right:
            _calibration(study)
    split = features[feature]
    return study.frame[split.of_row == split.names.index(value)] if value else study.frame


def _calibration(study: Study) -> None:
    widgets.heading("Calibration", "By fifths. On the dotted line, confidence is right.")
    found = study.derive(Study.calibration)
    columns = (found[name].tolist() for name in ("confidence", "jaccard", "error"))
    widgets.chart(curves.calibration(*columns), "calibration")


def suspects(study: Study) -> pd.DataFrame:
    found = study.derive(faults.suspects)
    far = "The model is sure of a span far from" if study.of_a_model else "The answer is far from"
    widgets.heading(
        f"{len(found):,} suspected label faults",
        f"{far} the label, or the label looks odd. Inspect one to correct it.",
    )
    return study.frame.join(found, how="inner").sort_values("suspicion", ascending=False)


def comparison(study: Study, focus: Focus, mine: str) -> pd.DataFrame:
    """`mine` names the study's model or file."""
    files, nothing = submissions.files(), study.frame.iloc[:0]
    options = [name for name in (*home.models(), *files, _SUBMISSION) if name != mine]
    other = st.selectbox("Compare with", options, key="other", bind="query-params", width=260)
    if other == _SUBMISSION:
        submissions.uploader(focus.source, "other")
        return nothing
    if other in files:
        rival = submissions.study(focus.source, other, focus.answer)
        submissions.explain(rival, other)
    else:
        found = studies.answered(focus.source, other)
        studies.offer_evaluation(found, other)
        out_of_fold = not study.of_a_model or bool(study.frame.out_of_fold.any())
        rival = found.study(focus.answer, out_of_fold)
    theirs = rival.frame[["span", "unlocated", "jaccard"]]
    both = study.unseen.frame.join(theirs.add_prefix("other_"), how="inner")
    if both.empty:
        st.info("They have no unseen row in common.")
        return nothing
    change = both.jaccard - both.other_jaccard
    paired = bootstrap(change.to_numpy(float).round(3))
    shared = "neither trained on" if study.of_a_model and rival.of_a_model else "both answer"
    st.markdown(
        f"On {len(both):,} rows that {shared}, **{text.plain(mine)}** scores "
        f"{both.jaccard.mean():.4f} and "
        f"**{text.plain(other)}** {both.other_jaccard.mean():.4f}. The paired difference is "
        f"**{paired.mean:+.4f}** ({paired.low:+.4f} to {paired.high:+.4f})."
    )
    ways = {"fixed": change > 0, "broken": change < 0}
    with st.container(horizontal=True, vertical_alignment="center"):
        way = widgets.switch("Rows", list(ways), "change", label_visibility="collapsed")
        st.caption(
            f"{text.plain(mine)} fixes {ways['fixed'].sum():,} rows and breaks "
            f"{ways['broken'].sum():,}."
        )
    return both.loc[change[ways[way]].abs().sort_values(ascending=False).index]
