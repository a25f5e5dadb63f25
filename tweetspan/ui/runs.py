"""The views of one run on the Runs page."""

from pathlib import Path

import streamlit as st

from tweetspan import recipes
from tweetspan.files import hashes, labelled, runs
from tweetspan.jobs import describe
from tweetspan.jobs.job import Job, State
from tweetspan.ui import charts, highlight, text

_HOW = {
    "Loss": "On training batches. Lower is better.",
    "Jaccard": "On held-out rows with a feeling. Higher is better.",
    "Learning rate": "Warm-up, then decay.",
}
_WORST = 15


def progress(job: Job, state: State) -> None:
    if scores := describe.scores(job):
        for column, (rows, estimate) in zip(st.columns(3), scores.items(), strict=False):
            column.metric(f"Jaccard, {rows.lower()}", f"{estimate.mean:.3f}")
            column.caption(
                f"95% interval {estimate.low:.3f} to {estimate.high:.3f}, on {estimate.rows:,} rows"
            )
    columns = st.columns(3)
    for index, (name, stage) in enumerate(state.stages.items()):
        columns[index % 3].progress(
            stage.share, f"{text.plain(name)}: {f'{stage.share:.0%}' if stage.cost else 'reused'}"
        )
    history = runs.read_history(job.folder)
    if len(kinds := dict.fromkeys(name.split("-")[0] for name in history)) > 1:
        kind = st.segmented_control(
            "Curves of each", kinds, default=next(iter(kinds)), required=True
        )
        history = {name: steps for name, steps in history.items() if name.startswith(kind)}
    _curves(history, "own")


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


def mistakes(job: Job, state: State) -> None:
    """The stored out-of-fold predictions hold no text, so it comes from the run's data file."""
    rows = [row for name in ("folds", "holdout") for row in runs.read_predictions(job.folder, name)]
    paths = [Path(part.partition("=")[2]) for part in state.arguments if part.startswith("--data=")]
    tweets = [tweet for path in paths for tweet in labelled.read(path).tweets]
    codes = hashes.of_texts(tweet.text for tweet in tweets)
    known = {(f"{code:016x}", tweet.span): tweet for code, tweet in zip(codes, tweets, strict=True)}
    found = [(row, known[row.text, row.label]) for row in rows if (row.text, row.label) in known]
    wrong = sorted(
        (pair for pair in found if pair[0].jaccards[0] < 1), key=lambda pair: pair[0].jaccards[0]
    )
    answer = runs.Results.read(job.folder / runs.RESULTS).answer
    st.caption(
        f"Of {len(found):,} rows predicted by a model that had not trained on them, {len(wrong):,} "
        f"differ from their label (**{answer}** answer). The worst come first."
    )
    pages = -(-len(wrong) // _WORST)
    page = st.number_input(f"Page, of {pages}", 1, pages, width=160) if pages > 1 else 1
    for row, tweet in wrong[(page - 1) * _WORST : page * _WORST]:
        st.html(highlight.against_label(tweet, row.candidates[0][:2], row.jaccards[0]))


def _curves(lines: dict[str, list[runs.Logged]], key: str) -> None:
    for column, title in zip(st.columns(3) if lines else (), charts.CURVES, strict=False):
        column.subheader(title, anchor=False)
        column.caption(_HOW[title])
        column.plotly_chart(
            charts.curve(lines, title), key=f"{key}-{title}", config={"displayModeBar": False}
        )


def _summary(job: Job) -> dict[str, str]:
    run = runs.Run.read(job.folder / runs.RUN)
    scores = {
        f"Jaccard, {rows.lower()}": str(estimate) for rows, estimate in describe.scores(job).items()
    }
    settings = {key: str(value) for key, value in recipes.settings(run.recipe).items()}
    return scores | {"data": run.hashes["data"]} | settings
