"""Adapt `fast` to a file's labels, and run the file again with the result."""

import streamlit as st

from tweetspan import recipes
from tweetspan.insights.labelling import LabellingFile
from tweetspan.jobs import describe
from tweetspan.jobs.job import ACTIVE, Job
from tweetspan.jobs.tasks import Extract
from tweetspan.store import hashes, home, stored
from tweetspan.training.config import RunConfig
from tweetspan.ui import files, shell, text, training, widgets

_LEAST = 10  # labels


def latest_model(file: LabellingFile) -> str:
    """The name of the last one that was adapted to it, or else `fast`."""
    models = home.models()
    return next((run.name for run in file.runs() if run.name in models), "fast")


def is_training(file: LabellingFile) -> bool:
    return any(Job(run).state().status in ACTIVE for run in file.runs())


def section(file: LabellingFile, labelled: int) -> None:
    widgets.heading(
        "Teach the model",
        "It continues from fast, and is then compared with fast on a random fifth of the labels, "
        "which it never trains on.",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(
            f"Adapt on {labelled:,} labels" if labelled >= _LEAST else "Adapt",
            key="adapt",
            type="primary",
            icon=":material/model_training:",
            disabled=labelled < _LEAST or is_training(file),
        )
        if labelled < _LEAST:
            st.caption(f"It needs {_LEAST} labels, and a few hundred do much more.")
    with text.errors():
        if pressed:
            _adapt(file)
    model = latest_model(file)
    if (runs := file.runs()) and runs[0].name != model:
        widgets.job_progress(Job(runs[0]))
    if model != "fast":
        with st.container(border=True), text.errors():
            _result(file, model)


def _adapt(file: LabellingFile) -> None:
    made = file.training_files()
    if made.name in home.models():
        st.info(f"No label has changed since {text.plain(made.name)} was adapted.")
        return
    recipe, device = recipes.load("adapt"), st.session_state.device
    training.submit(
        RunConfig.read(recipe, made.data, made.valid, made.unlabelled, made.name, device)
    )


def _result(file: LabellingFile, model: str) -> None:
    st.markdown(f"**{text.plain(model)}** is ready, and now makes the suggestions.")
    for sentence in describe.comparison(Job(home.run(model))):
        st.markdown(text.plain(sentence))
    content, choices = file.content(), file.reading.choices
    task = Extract(
        name=file.name,
        content=hashes.of_bytes(content),
        choices=choices.model_copy(update={"columns": choices.columns | {"sentiment": ""}}),
        model=model,
        weights=stored.manifest(home.model(model)).hash,
        device=st.session_state.device,
    )
    started = task.job.folder.exists()
    done = started and task.job.state().status == "done"
    with st.container(horizontal=True, vertical_alignment="center"):
        if not started and st.button("Run the file again with it", icon=":material/replay:"):
            task.start(content)
            st.rerun()
        shell.link("app", "Try it on a tweet", model=model)
        if done:
            shell.link("themes", "See the file's themes", file=task.job.name)
    if done:
        st.caption("Every row of the file, with this model's sentiment and span:")
        files.result(task.job.folder).downloads()
    elif started:
        widgets.job_progress(task.job)
