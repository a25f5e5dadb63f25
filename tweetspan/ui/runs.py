"""The views of one run on the Runs page."""

import streamlit as st

from tweetspan import recipes
from tweetspan.analysis import run_data
from tweetspan.jobs import comparing, describe
from tweetspan.jobs.job import Job, State
from tweetspan.store import runs
from tweetspan.ui import names, text, widgets
from tweetspan.ui.charts import curves

_HOW = {
    "Loss": "On training batches. Lower is better.",
    "Jaccard": "On held-out rows with a feeling. Higher is better.",
    "Learning rate": "Warm-up, then decay.",
}


def progress(job: Job, state: State) -> None:
    if scores := describe.scores(job):
        for column, (rows, estimate) in zip(st.columns(3), scores.items(), strict=False):
            column.metric(f"Jaccard, {rows.lower()}", f"{estimate.mean:.3f}", help=names.JACCARD)
            column.caption(
                f"95% interval {estimate.low:.3f} to {estimate.high:.3f}, on {estimate.rows:,} rows"
            )
    for line in describe.comparison(job):
        st.markdown(text.plain(line))
    columns = st.columns(3)
    for index, (name, stage) in enumerate(state.stages.items()):
        share = f"{stage.share:.0%}" if stage.cost else "reused"
        columns[index % 3].progress(stage.share, f"{text.plain(names.part(name))}: {share}")
    history = runs.read_history(job.folder)
    if len(kinds := dict.fromkeys(name.split("-")[0] for name in history)) > 1:
        kind = st.segmented_control(
            "Curves of each",
            kinds,
            default=next(iter(kinds)),
            required=True,
            key=f"curves-{job.name}",
        )
        history = {name: steps for name, steps in history.items() if name.startswith(kind)}
    _curves({names.part(name): steps for name, steps in history.items()}, "own")


def comparison(job: Job, other: Job) -> None:
    differences = comparing.differences(job, other)
    st.caption("The first stage that each run trained.")
    histories = {one.name: comparing.first_stage(one) for one in (job, other)}
    _curves({name: steps for name, steps in histories.items() if steps}, "both")
    st.caption("Where they differ." if differences else comparing.SAME)
    if differences:
        rows = [{" ": key, job.name: a, other.name: b} for key, (a, b) in differences.items()]
        st.dataframe(rows, hide_index=True)


def recipe(job: Job) -> None:
    st.caption("Every setting, as it was when the run began.")
    st.code(recipes.to_toml(runs.Run.read(job.folder / runs.RUN).recipe), "toml", height=480)


def focus_on(job: Job, state: State) -> None:
    """Point the analysis pages at the run's own data. If that is lost, nothing is changed."""
    name = run_data.kept_set(job.folder, state.arguments)
    answer = runs.Results.read(job.folder / "model" / runs.RESULTS).answer
    st.session_state.update(model=job.name, on="row", row=None, set=name, answer=answer, folds=True)


def _curves(lines: dict[str, list[runs.Logged]], key: str) -> None:
    logged = [
        title
        for title, value in curves.CURVES.items()
        if any(runs.curve(steps, value) for steps in lines.values())
    ]
    for column, title in zip(st.columns(len(logged)) if logged else (), logged, strict=True):
        with column:
            widgets.heading(title, _HOW[title])
            widgets.chart(curves.training(lines, title), f"{key}-{title}")
