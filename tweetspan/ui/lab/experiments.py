"""Step 3: change one thing, train, and compare."""

from typing import Any

import streamlit as st

from tweetspan.jobs import job
from tweetspan.jobs.tasks import Lesson
from tweetspan.lm import records, settings
from tweetspan.tables import exports
from tweetspan.ui import names, studies, text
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
        common.progress(one)
    options = common.titles(tasks)
    options |= {name: f"Model {name}, shipped" for name in reversed(settings.PRESETS)}
    chosen = _compared(options, [one.name for one in tasks])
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
            st.caption(
                text.plain(f"{options[task.job.name]}: the commonest token scores {baseline:.3f}.")
            )


def _compared(options: dict[str, str], yours: list[str]) -> list[str]:
    """A model that the user has just started joins those chosen, and the oldest makes room."""
    usual = [*yours[:3], "7"] if yours else ["7", "6"]
    chosen = [name for name in st.session_state.get("compared", usual) if name in options]
    if (new := st.session_state.pop("started_lesson", None)) in options.keys() - chosen:
        chosen = [new, *chosen][:_COMPARED]
    st.session_state.compared = chosen
    return st.multiselect(
        "Compare",
        options,
        format_func=lambda name: options.get(name, name),
        max_selections=_COMPARED,
        key="compared",
        persist_state="session",
    )


def _form() -> None:
    with st.container(horizontal=True):
        number = st.selectbox(
            "Start from", [7, 6, 5, 4], format_func="Model {}".format, key="start", width=130
        )
        sets = names.sets()
        data = st.selectbox(
            "Train on",
            [_NUMBERS, *sets, _OWN],
            format_func=lambda name: f"Tweets: {sets[name]}" if name in sets else name,
            key="train_on",
            persist_state="session",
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
            "Identity start",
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
        help="Upload a file first." if data == _OWN and not upload else None,
    ):
        content, name = (upload.getvalue(), upload.name) if upload else (None, "")
        if data in sets:  # its texts alone, as the set may be read by the user's choice of columns
            texts = ([post.text] for post in studies.source(data).posts)
            content, name = exports.to_bytes("jsonl", ["text"], texts), sets[data]
        started = Lesson.on(book.model_copy(update=values), content, name, "cpu").start(content)
        st.session_state.started_lesson = started.name
        st.rerun()
