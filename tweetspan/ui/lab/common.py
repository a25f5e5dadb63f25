"""What the lab's steps share: the trained models, their curves, and source code to read."""

import ast
from pathlib import Path

import streamlit as st

from tweetspan import lm
from tweetspan.jobs.tasks import Lesson
from tweetspan.lm import records, settings
from tweetspan.store import runs
from tweetspan.ui import widgets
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


def title(task: Lesson) -> str:
    return task.experiment.title() + f", on {task.name[:30]}" * bool(task.name)


def trained() -> dict[str, tuple[str, Path]]:
    """Each language model's title and folder, by an id that a link can carry. Yours come first."""
    yours = {
        job.name: (f"Yours: {title(task)}", job.folder / "model")
        for job, task in Lesson.every().items()
        if (job.folder / "model").exists()
    }
    names = {"tweets": "The tweet model (AWD-LSTM)", "general": "The Wikipedia model (AWD-LSTM)"}
    names |= {name: f"Model {name}".replace("tuned", "7, tuned") for name in settings.PRESETS}
    return yours | {name: (shown, records.SHIPPED / name) for name, shown in names.items()}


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
