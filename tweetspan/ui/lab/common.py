"""What the lab's steps share: the trained models, their curves, and source code to read."""

import ast
from pathlib import Path

import streamlit as st

from tweetspan import lm
from tweetspan.jobs.job import Job
from tweetspan.jobs.tasks import Lesson
from tweetspan.lm import records, settings
from tweetspan.store import runs
from tweetspan.ui import names, widgets
from tweetspan.ui.charts import curves

Epochs = list[dict[str, float]]
_CURVES = {
    "accuracy": ("Accuracy", "On the unseen last fifth."),
    "valid_loss": ("Validation loss", "It rises when the model overfits."),
    "train_loss": ("Training loss", "The mean over each epoch."),
}


def try_this(suggestion: str) -> None:
    st.info(f"**Try this.** {suggestion}", icon=":material/lightbulb:")


def source(module: str, name: str) -> None:
    """The very code that runs, read from its file."""
    code = Path(lm.__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    node = next(n for n in ast.parse(code).body if getattr(n, "name", "") == name)
    st.code(ast.get_source_segment(code, node), "python")


def progress(job: Job) -> None:
    """A lab job that failed on its data would fail again, so it is removed instead of resumed."""
    widgets.job_progress(job, resumable=("cancelled", "interrupted"))


def titles(lessons: dict[Job, Lesson]) -> dict[str, str]:
    """By job, newest first. Two files may have one name, and then the later is numbered."""
    oldest_first = {job.name: names.lesson(lessons[job]) for job in reversed(lessons)}
    return dict(reversed(names.distinct(oldest_first).items()))


def trained() -> dict[str, tuple[str, Path]]:
    """Each language model's title and folder, by an id that a link can carry. Yours come first."""
    own = titles(lessons := Lesson.every())
    yours = {
        job.name: (f"Yours: {own[job.name]}", job.folder / "model")
        for job in lessons
        if (job.folder / "model").exists()
    }
    shipped = {"tweets": "The tweet model (AWD-LSTM)", "general": "The general model (AWD-LSTM)"}
    shipped |= {name: f"Model {name}".replace("tuned", "7, tuned") for name in settings.PRESETS}
    return yours | {name: (shown, records.SHIPPED / name) for name, shown in shipped.items()}


def shipped_epochs(preset: str) -> Epochs:
    return [epoch.model_dump() for epoch in records.Card.of(records.SHIPPED / preset).epochs]


def epochs(task: Lesson) -> Epochs:
    """As far as it has come."""
    return [step["epoch"] for step in runs.read_history(task.job.folder).get("epochs", [])]


def draw_curves(histories: dict[str, Epochs], key: str, shown: int = 3) -> None:
    for column, (name, words) in zip(st.columns(shown), _CURVES.items(), strict=False):
        with column:
            widgets.heading(*words)
            lines = {
                label: (range(1, len(each) + 1), [epoch[name] for epoch in each])
                for label, each in histories.items()
            }
            widgets.chart(curves.lines(lines, "Epoch", {}, 250 + 18 * len(lines)), f"{key}-{name}")
