"""Two training runs side by side, for the app and the command line alike."""

from tweetspan import recipes
from tweetspan.errors import TweetspanError
from tweetspan.jobs import describe
from tweetspan.jobs.job import Job
from tweetspan.store import runs

SAME = "Their settings, data and scores are the same."


def differences(first: Job, second: Job) -> dict[str, tuple[str, str]]:
    """The scores, data and settings in which they differ. One that a run lacks is blank."""
    left, right = _summary(first), _summary(second)
    both = {key: (left.get(key, ""), right.get(key, "")) for key in left | right}
    return {key: values for key, values in both.items() if values[0] != values[1]}


def first_stage(job: Job) -> list[runs.Logged]:
    """The steps of the first stage that it trained."""
    return next(iter(runs.read_history(job.folder).values()), [])


def _summary(job: Job) -> dict[str, str]:
    if job.kind != "train":
        raise TweetspanError(f"{job.name} is not a training run, so it cannot be compared.")
    run = runs.Run.read(job.folder / runs.RUN)
    scores = {
        f"Jaccard, {rows.lower()}": str(estimate) for rows, estimate in describe.scores(job).items()
    }
    data = {f"rows of --{option}": rows for option, rows in run.hashes.items()}
    return scores | data | {key: str(value) for key, value in recipes.settings(run.recipe).items()}
