"""Plain names, and a line of help, for what the code knows by an identifier."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from tweetspan.errors import TweetspanError
from tweetspan.jobs import tasks
from tweetspan.jobs.job import Job
from tweetspan.tables import datasets, kept
from tweetspan.tables.exports import storable

JACCARD = (
    "Jaccard is the share of words that an answer and its label have in common: 1 if they are the "
    "same words, and 0 if they share none."
)
PARTS = (
    "A **reader** is a transformer that chooses among tokens. A **stacker** is a small network "
    "that refines the readers' choice, character by character."
)
_SCORES = {
    "probability": ("Blended probability", "Of exactly this span, over all heads and stackers."),
    "expected_jaccard": (
        "Expected Jaccard",
        "Its mean overlap with every proposed span, weighted by their probabilities.",
    ),
    "qa_prob": ("Span head's probability", "Of this start and this end, from the readers alone."),
    "boundary_prob": ("Boundary probability", "The mean of its start's and its end's."),
    "score_per_token": ("Words inside", "The mean log probability that its words are in the span."),
    "sentiment_per_token": (
        "Words' sentiment",
        "The mean log probability that its words carry the sentiment.",
    ),
    "predicted_jaccard": ("Predicted Jaccard", "A second network's estimate of what it scores."),
    "external_score": (
        "Judge's verdict",
        "A classifier's log probability for the sentiment, given the span.",
    ),
}
_CAPITALS = {"rnn": "RNN", "cnn": "CNN", "wavenet": "WaveNet"}


def score(name: str) -> tuple[str, str]:
    """Its title, and what it means."""
    return _SCORES.get(name, (name.replace("_", " ").capitalize(), "One source's probability."))


def part(name: str) -> str:
    """ "reader-twin" is the "Twin reader". The name of a head or a stage is only tidied."""
    words = re.sub(r"^(reader|stacker|reranker)-([^-]+)", r"\2 \1", name)
    words = re.sub(r"-(fold|seed)-?(\d+)", r", \1 \2", words).replace("-", " ")
    words = " ".join(_CAPITALS.get(word, word) for word in words.split())
    return words[:1].upper() + words[1:]


def distinct[Key](titles: Mapping[Key, str]) -> dict[Key, str]:
    """Number the repeats, as pickers and legends tell entries apart by title. Oldest first."""
    met, result = Counter[str](), {}
    for key, title in titles.items():
        met[title] += 1
        result[key] = f"{title} ({met[title]})" if met[title] > 1 else title
    return result


def sets() -> dict[str, str]:
    """Each labelled set's title: for an upload, the name of its file."""
    paths, titles = datasets.labelled_sets(), {}
    own = [name for name, path in paths.items() if path.parent.name == "sets"]
    for name in sorted(own, key=lambda name: paths[name].stat().st_mtime_ns):
        titles[name] = name.rpartition("-")[0] or name
        with suppress(TweetspanError):
            if reading := kept.reading(paths[name]):
                titles[name] = storable(reading.name[:60])
    return distinct({name: name for name in paths if name not in own} | titles)


def lesson(task: tasks.Lesson) -> str:
    title = task.experiment.title()
    return f"{title}, on {storable(task.name[:30])}" if task.name else title


def job(one: Job) -> str:
    """A run's own name, or what any other job does."""
    with suppress(TweetspanError):
        match one.kind:
            case tasks.Lesson.kind:
                return f"Lab: {lesson(tasks.Lesson.of(one))}"
            case tasks.Transfer.kind:
                return f"Lab: transfer on {_set(tasks.Transfer.of(one).set)}"
            case tasks.Evaluate.kind:
                task = tasks.Evaluate.of(one)
                return f"Evaluate {task.model} on {_set(task.set)}"
            case tasks.Extract.kind:
                file = tasks.Extract.of(one)
                return f"Analyse {storable(file.name[:40])} with {file.model}"
    return one.name


def _set(name: str) -> str:
    return sets().get(name, "a removed set")
