"""Step 5: ULMFiT."""

from pathlib import Path
from statistics import mean

import streamlit as st

from tweetspan.jobs.tasks import Transfer
from tweetspan.lm import records, translation
from tweetspan.store import backbones
from tweetspan.tables import datasets
from tweetspan.types import SENTIMENTS
from tweetspan.ui import names, studies, text, widgets
from tweetspan.ui.charts import bars, curves, style
from tweetspan.ui.lab import common, pictures

_SHIPPED = "shipped"


def draw() -> None:
    st.markdown(
        "A model that predicts words has learnt something about them. So train one on "
        "**general text** (Wikipedia and product reviews), fine-tune it on **tweets**, which needs "
        "no labels, and only then teach it **sentiment**: a new head first, then one layer after "
        "another."
    )
    tasks = Transfer.every()
    done = {one.name: one.folder for one in tasks if one.state().status == "done"}
    sets = names.sets()
    titles = names.distinct(
        {
            one.name: f"Yours, on {sets.get(tasks[one].set, 'a removed set')}"
            for one in reversed(tasks)
        }
    )
    if st.session_state.get("started_transfer") in done:
        st.session_state.study = st.session_state.pop("started_transfer")
    left, right = st.columns([3, 2], gap="large")
    with right:
        name = _SHIPPED
        if done:
            name = st.selectbox(
                "Study",
                [*done, _SHIPPED],
                format_func=lambda key: titles.get(key, "Shipped"),
                key="study",
                persist_state="session",
            )
    folder = done.get(name, records.SHIPPED)
    with left:
        _results(records.Transfer.read(folder / records.TRANSFER))
    with right:
        sentence = st.text_input(
            "A sentence to classify",
            "The queue was long, but the show was worth it.",
            max_chars=translation.MOST,
            live=True,
        )
        _classify(folder / "classifier", sentence)
    common.try_this("Add *not* to the sentence. Does a network this small notice?")

    left, right = st.columns(2, gap="large")
    with left, text.errors():
        widgets.heading(
            "Run it on your data",
            "A job fine-tunes the general model on a set's tweets, and trains the classifiers. "
            "A fifth of the rows is held out. Add sets on the Data page.",
        )
        with st.container(horizontal=True):
            chosen = st.selectbox(
                "Set",
                datasets.span_sets(),
                format_func=lambda name: sets.get(name, name),
                key="transfer_set",
                persist_state="session",
                label_visibility="collapsed",
            )
            rows = studies.source(chosen)
            task = Transfer(set=rows.name, content=rows.content, device="cpu")
            if st.button(
                "Run the stages",
                disabled=task.job.folder.exists(),
                help="This set has been run." if task.job.folder.exists() else None,
                icon=":material/play_arrow:",
            ):
                st.session_state.started_transfer = task.start().name
                st.rerun()
        for one in tasks:
            common.progress(one)
    with right, text.errors():
        _back_translate(sentence)


def _results(result: records.Transfer) -> None:
    seeds = len(next(iter(result.accuracies.values()))[0])
    widgets.heading(
        "What transfer is worth",
        f"Sentiment accuracy on {result.rows:,} unseen tweets, as the mean of {seeds} "
        "seeds. With all "
        f"{result.all_labels:,} labels, the classifier on the right reaches {result.accuracy:.1%}.",
    )
    lines = {
        name: (result.labels, [*map(mean, table)]) for name, table in result.accuracies.items()
    }
    if len(result.labels) == 1:  # a small set's study, from an earlier release
        means = [values[0] for _, values in lines.values()]
        notes = [f"{value:.1%} with {result.labels[0]:,} labels" for value in means]
        widgets.chart(bars.ranked(list(lines), means, notes, step=44), "transfer")
        return
    across = {"type": "log", "tickvals": result.labels, "title": {"text": "Labelled tweets"}}
    widgets.chart(curves.lines(lines, across, {"tickformat": ".0%"}, 320), "transfer")


def _classify(folder: Path, sentence: str) -> None:
    with st.spinner("Loading PyTorch…"):
        from tweetspan.lm import awd, classifying, weights
    known = records.Card.of(folder).vocabulary
    model = weights.fill(awd.Classifier(len(known)), folder)
    chances = classifying.classify(model, classifying.encode([sentence], known))[0].tolist()
    colours = [style.SENTIMENT[name] for name in SENTIMENTS]
    widgets.chart(
        bars.ranked(SENTIMENTS, chances, [f"{c:.0%}" for c in chances], colours), "classes"
    )


def _back_translate(sentence: str) -> None:
    widgets.heading(
        "Back-translation",
        "Translate the sentence and back, and you have another example with the same label. "
        f"The first use downloads {translation.MODEL[0]} (1 GB).",
    )
    with st.container(horizontal=True):
        language = st.selectbox("Through", translation.LANGUAGES, label_visibility="collapsed")
        pressed = st.button(
            "Translate and back", disabled=not sentence.strip(), icon=":material/translate:"
        )
    if pressed:
        with st.spinner(
            "Translating…" if backbones.on_disk(*translation.MODEL) else "Downloading…",
            show_time=True,
        ):
            there, back = translation.back_translate(sentence, language)
        st.html(pictures.grid({language: [there], "English": [back]}))
