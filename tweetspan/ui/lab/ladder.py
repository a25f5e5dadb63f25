"""Step 2: the seven models, each beside its source."""

import streamlit as st

from tweetspan.jobs import job
from tweetspan.jobs.tasks import Lesson
from tweetspan.lm import records, settings
from tweetspan.ui import widgets
from tweetspan.ui.charts import curves
from tweetspan.ui.lab import common


def draw() -> None:
    st.markdown(
        "The task is to predict the next word of *one . two . three . … nine thousand nine hundred "
        "ninety nine*. Each model adds one idea to the one before."
    )
    shipped = records.Ladder.read(records.SHIPPED / records.LADDER).accuracies
    widgets.heading(
        "All seven",
        "Each dot is one seed's accuracy. The book reports one run each, and luck matters a lot.",
    )
    book = {str(number): rung.book for number, rung in settings.RUNGS.items()}
    baseline = records.Card.of(records.SHIPPED / "1").baseline
    widgets.chart(curves.spread(shipped, book, baseline), "ladder")

    left, right = st.columns([6, 5], gap="medium")
    with left:
        preset = widgets.switch("Model", list(settings.PRESETS), "rung")
        chosen = settings.PRESETS[preset]
        rung = settings.RUNGS[chosen.model]
        st.markdown(f"**{chosen.title() if preset == 'tuned' else rung.adds}**")
        common.source("ladder", rung.network)
    with right:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            seed = st.number_input("Seed", 0, 9999, 0, width=130)
            task = Lesson.on(chosen.model_copy(update={"seed": seed}), None, "", "cpu")
            started = task.job.folder.exists()
            if st.button(
                f"Train model {preset}",
                type="primary",
                icon=":material/play_arrow:",
                disabled=started,
            ):
                task.start()
                st.rerun()
        if started:
            common.progress(task.job)
        status = task.job.state().status if started else None
        st.fragment(_curves, run_every=0.7 if status in job.ACTIVE else None)(preset, task)
        if status == "done":  # not in the fragment, whose timer would undo what a click chooses
            st.success(f"Your model's accuracy is {common.epochs(task)[-1]['accuracy']:.3f}.")
            st.button("Look inside it", on_click=widgets.choose(step="Inside", lm=task.job.name))
        common.try_this("Train model 5 with two seeds, then model 6. How much of the gap is luck?")


def _curves(preset: str, task: Lesson) -> None:
    yours = common.epochs(task)
    common.draw_curves(
        {"shipped": common.shipped_epochs(preset)} | ({"yours": yours} if yours else {}), "rung", 2
    )
