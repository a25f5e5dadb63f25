"""Step 3: change one thing, train, and compare."""

from typing import Any

import streamlit as st

from tweetspan import tables
from tweetspan.jobs import job
from tweetspan.jobs.tasks import Lesson
from tweetspan.lm import records, settings
from tweetspan.tables import datasets
from tweetspan.ui import text, widgets
from tweetspan.ui.lab import common

_NUMBERS, _OWN = "Human Numbers", "Your own text file"
_COMPARED = 6


def draw() -> None:
    st.markdown("Change one thing at a time, and set the curves side by side.")
    with st.container(border=True), text.errors():
        _form()
    common.try_this("Train model 7 with dropout, AR and TAR at 0, and watch the validation loss.")
    tasks = Lesson.every()
    active = [one for one in tasks if one.state().status in job.ACTIVE]
    for one in tasks:
        widgets.job_progress(one)
    options = {one.name: common.title(task) for one, task in tasks.items()}
    options |= {name: f"Model {name}, shipped" for name in reversed(settings.PRESETS)}
    usual = [*list(options)[: min(len(tasks), 3)], "7", *["6"] * (not tasks)]
    chosen = st.multiselect(
        "Compare", options, usual, format_func=options.__getitem__, max_selections=_COMPARED
    )
    yours = {one.name: task for one, task in tasks.items()}

    def curves() -> None:
        histories = {
            options[name]: common.epochs(yours[name])
            if name in yours
            else common.shipped_epochs(name)
            for name in chosen
        }
        common.draw_curves(histories, "experiments")

    st.fragment(curves, run_every=1 if active else None)()
    for task in (yours[name] for name in chosen if name in yours):
        if task.name and (task.job.folder / "model").exists():
            baseline = records.Card.of(task.job.folder / "model").baseline
            st.caption(text.plain(f"On {task.name}, the commonest token scores {baseline:.3f}."))


def _form() -> None:
    with st.container(horizontal=True):
        number = st.selectbox("Start from", [7, 6, 5, 4], format_func="Model {}".format, width=130)
        sets = datasets.labelled_sets()
        data = st.selectbox(
            "Train on",
            [_NUMBERS, *sets, _OWN],
            format_func=lambda name: f"Tweets: {name}" if name in sets else name,
            width=220,
        )
        upload = (
            st.file_uploader("Plain lines, or any table", max_upload_size=5)
            if data == _OWN
            else None
        )
    book = settings.PRESETS[str(number)]

    def own(name: str) -> dict[str, Any]:
        return {"key": f"{name}-{number}", "disabled": number < settings.FIRST_MODEL.get(name, 1)}

    a, b, c, d = st.columns(4, gap="large")
    values = {
        "dropout": a.slider("Dropout", 0.0, 0.8, float(book.dropout), 0.05, **own("dropout")),
        "ar": b.slider(
            "AR", 0.0, 8.0, float(book.ar), 0.5, help="Penalises large activations.", **own("ar")
        ),
        "tar": c.slider(
            "TAR",
            0.0,
            8.0,
            float(book.tar),
            0.5,
            help="Penalises sudden changes in them.",
            **own("tar"),
        ),
        "depth": a.slider("Layers", 1, 4, book.depth, **own("depth")),
        "length": b.slider("Sequence length", 4, 64, book.length, 4, **own("length")),
        "epochs": c.slider("Epochs", 1, 40, book.epochs, **own("epochs")),
        "tied": d.toggle(
            "Tie weights", book.tied, help="The output layer reuses the embeddings.", **own("tied")
        ),
        "identity": d.toggle(
            "Identity initialisation",
            help="Recurrent weights start by changing nothing.",
            **own("identity"),
        ),
        "seed": d.number_input("Seed", 0, 9999, 0, **own("seed")),
    }
    if st.button(
        "Train this",
        type="primary",
        icon=":material/play_arrow:",
        disabled=data == _OWN and not upload,
    ):
        content, name = (upload.getvalue(), upload.name) if upload else (None, "")
        if data in sets:
            content, name = tables.content(sets[data]), f"{data}.csv"
        Lesson.on(book.model_copy(update=values), content, name, "cpu").start(content)
        st.rerun()
