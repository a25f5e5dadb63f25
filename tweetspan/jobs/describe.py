"""Jobs in words, for the app and the command line alike."""

import time

from tweetspan.errors import TweetspanError
from tweetspan.jobs.job import Job, State
from tweetspan.spans.metrics import Estimate
from tweetspan.store import runs

_ENOUGH = 20  # rows; a bootstrap interval on fewer is too narrow to believe


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"


def status(state: State) -> str:
    if state.status != "running":
        return state.status
    left = f", {duration(state.seconds_left)} left" if state.seconds_left else ""
    return f"running, {state.share:.0%}{left}"


def belongings(job: Job) -> str:
    """What is deleted with it."""
    if job.kind == "train":
        return "its model, and the checkpoints and stages that no other run uses"
    return "its result, and its copy of any input"


def scores(job: Job) -> dict[str, Estimate]:
    """A finished run's Jaccard, by the name of each set of rows. Empty if it has none."""
    try:
        headline = runs.Results.read(job.folder / "model" / runs.RESULTS).headline()
    except TweetspanError:
        return {}
    return {title: headline[rows] for rows, title in runs.SETS.items() if rows in headline}


def comparison(job: Job) -> list[str]:
    """Whether a finished run is better than the shipped model on its held-out rows."""
    try:
        found = runs.Results.read(job.folder / "model" / runs.RESULTS).comparison
    except TweetspanError:
        return []
    if found == {}:
        return ["No held-out row is new to both this model and fast, so they were not compared."]
    return [_verdict(name, paired) for name, paired in (found or {}).items()]


def _verdict(name: str, paired: runs.Paired) -> str:
    change, verdict = paired.change, "too close to call against"
    if change.rows >= _ENOUGH and (change.low > 0 or change.high < 0):
        verdict = "better than" if change.low > 0 else "worse than"
    measure = "accuracy" if name == "sentiment" else "Jaccard"
    doubt = f"95% interval of the change: {change.low:+.3f} to {change.high:+.3f}"
    if change.rows < _ENOUGH:
        doubt = f"it takes {_ENOUGH} to tell"
    return (
        f"{name.capitalize()}: {verdict} the shipped fast. The {measure} is {paired.after:.3f} "
        f"against {paired.before:.3f} on {change.rows:,} held-out rows ({doubt})."
    )


def row(job: Job, state: State) -> dict[str, str]:
    """One line of the list of runs."""
    try:
        recipe = runs.Run.read(job.folder / runs.RUN).recipe
        what = f"{recipe.name}, {recipe.size}"
    except TweetspanError:
        what = "" if job.kind == "train" else job.kind
    best = [f"{estimate.mean:.3f} {rows.lower()}" for rows, estimate in scores(job).items()]
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(state.queued)) if state.queued else ""
    return {
        "Run": job.name,
        "Recipe": what,
        "Status": status(state),
        "Jaccard": "".join(best[-1:]),
        "Started": started,
    }
