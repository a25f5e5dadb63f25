"""The views of one run on the Runs page."""

import streamlit as st

from tweetspan import recipes
from tweetspan.analysis import run_data
from tweetspan.jobs import describe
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
    histories = {one.name: runs.read_history(one.folder) for one in (job, other)}
    st.caption("The first stage that each run trained.")
    _curves(
        {name: next(iter(stages.values())) for name, stages in histories.items() if stages}, "both"
    )
    left, right = (_summary(one) for one in (job, other))
    differing = [key for key in left | right if left.get(key) != right.get(key)]
    st.caption(
        "Where they differ." if differing else "Their settings, data and scores are the same."
    )
    if differing:
        columns = {
            one.name: [values.get(key, "") for key in differing]
            for one, values in ((job, left), (other, right))
        }
        st.dataframe({" ": differing, **columns}, hide_index=True)


def recipe(job: Job) -> None:
    st.caption("Every setting, as it was when the run began.")
    st.code(recipes.to_toml(runs.Run.read(job.folder / runs.RUN).recipe), "toml", height=480)


def focus_on(job: Job, state: State) -> None:
    """Point the analysis pages at the run's own data. If that is lost, nothing is changed."""
    name = run_data.kept_set(job.folder, state.arguments)
    answer = runs.Results.read(job.folder / "model" / runs.RESULTS).answer
    st.session_state.update(model=job.name, on="row", row=None, set=name, answer=answer, folds=True)


def _curves(lines: dict[str, list[runs.Logged]], key: str) -> None:
    for column, title in zip(st.columns(3) if lines else (), curves.CURVES, strict=False):
        with column:
            widgets.heading(title, _HOW[title])
            widgets.chart(curves.training(lines, title), f"{key}-{title}")


def _summary(job: Job) -> dict[str, str]:
    run = runs.Run.read(job.folder / runs.RUN)
    scores = {
        f"Jaccard, {rows.lower()}": str(estimate) for rows, estimate in describe.scores(job).items()
    }
    settings = {key: str(value) for key, value in recipes.settings(run.recipe).items()}
    return scores | {"data": run.hashes["data"]} | settings
