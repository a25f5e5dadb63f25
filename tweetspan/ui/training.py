"""The sidebar's training form, and the live list of active jobs."""

import shlex
from pathlib import Path

import streamlit as st

from tweetspan import recipes
from tweetspan.jobs import describe, job
from tweetspan.tables import datasets
from tweetspan.training import costs
from tweetspan.training.config import RunConfig
from tweetspan.ui import text

_SAMPLE, _KAGGLE, _UPLOAD, _PATH = "Built-in sample", "Competition data", "Upload a file", "A path"


def form(device: str) -> None:
    names = sorted(recipes.names(), key=lambda name: name != "fast")
    name = st.selectbox("Recipe", names, key="recipe", persist_state="session")
    size = st.segmented_control(
        "Size",
        recipes.SIZES,
        default="smoke",
        required=True,
        key="size",
        persist_state="session",
        help="**smoke** starts from the shipped encoder and takes about a minute. **cpu** takes "
        "minutes to hours. **gpu** is how the shipped models were trained, and **full** is the "
        "winners' scale.",
    )
    source = st.selectbox(
        "Data",
        [_SAMPLE, _KAGGLE, _UPLOAD, _PATH],
        key="source",
        persist_state="session",
        help="The sample is 300 model-written, model-labelled tweets: "
        "good for trying things, and no benchmark.",
    )
    with text.errors():
        if not (data := _data(source)):
            return
        overrides, run_name = _settings(name, size)
        written = data.stat().st_mtime_ns if data.is_file() else 0
        config, estimate = _config(
            name, size, tuple(overrides), data, written, run_name or None, device
        )
        st.caption(text.plain(" ".join([*config.notes, estimate])))
        if st.button("Train", type="primary", width="stretch", icon=":material/play_arrow:"):
            _submit(config)
        command = ["tweetspan", "train", name, "--size", size]
        command += [] if (data, size) == (datasets.SAMPLE, "smoke") else ["--data", str(data)]
        command += [part for override in overrides for part in ("--set", override)]
        command += ["--name", run_name] if run_name else []
        command += [] if device == "auto" else ["--device", device]
        st.code(shlex.join(command), language=None, wrap_lines=True)


def active_jobs() -> None:
    """Redraws itself while anything is active, and the whole page when a job comes or goes."""
    before = _active()

    @st.fragment(run_every=1 if before else 5)
    def draw() -> None:
        active = _active()
        if active.keys() != before.keys():
            st.rerun()
        for one, state in active.items():
            with st.container(border=True, gap="xsmall"), text.errors():
                st.progress(state.share, f"**{text.plain(one.name)}**  \n{describe.status(state)}")
                if st.button(
                    "Cancel", key=f"cancel-{one.name}", type="tertiary", icon=":material/stop:"
                ):
                    one.cancel()
                    st.rerun()

    draw()
    for one in st.session_state.get("watched", set()) - before.keys():
        if one.kind == "train" and one.folder.exists():
            st.toast(f"{text.plain(one.name)} is {one.state().status}. See Runs.", duration="long")
    st.session_state.watched = set(before)


def _active() -> dict[job.Job, job.State]:
    return {one: state for one, state in job.listing().items() if state.status in job.ACTIVE}


def _data(source: str) -> Path | None:
    if source == _SAMPLE:
        return datasets.SAMPLE
    if source == _KAGGLE:
        if not datasets.competition().exists():
            st.caption("It is not on this machine yet.")
            st.page_link("pages/data.py", label="Get the data", icon=":material/download:")
            return None
        return datasets.competition()
    st.caption("A table with text, selected_text and sentiment.")
    if source == _UPLOAD:
        upload = st.file_uploader("File", label_visibility="collapsed")
        return datasets.path_of(datasets.keep(upload.getvalue(), upload.name)) if upload else None
    path = st.text_input(
        "Path",
        key="path",
        persist_state="session",
        label_visibility="collapsed",
        placeholder="~/tweets.csv",
    )
    return text.path(path) if path.strip() else None


def _settings(name: str, size: str) -> tuple[list[str], str]:
    """The `--set` values that differ from the recipe's, and the run's name."""
    recipe = recipes.load(name, size)
    fit, key = next(iter(recipe.members.values())).fit, f"{name}-{size}"
    with st.popover("Settings", width="stretch", icon=":material/tune:"):
        st.caption(text.plain(recipe.description))
        run_name = st.text_input("Name", placeholder="Automatic", key="run_name")
        pairs = {
            "fit.epochs": (
                fit.epochs,
                st.number_input("Epochs", 1, 100, fit.epochs, key=f"epochs-{key}"),
            ),
            "fit.learning_rate": (
                fit.learning_rate,
                st.number_input(
                    "Learning rate", 1e-7, 1.0, fit.learning_rate, 1e-5, "%g", key=f"rate-{key}"
                ),
            ),
            "fit.batch_size": (
                fit.batch_size,
                st.number_input("Batch size", 1, 4096, fit.batch_size, key=f"batch-{key}"),
            ),
            "data.folds": (
                recipe.data.folds,
                st.number_input("Folds", 1, 20, recipe.data.folds, key=f"folds-{key}"),
            ),
        }
    return [
        f"{setting}={new:g}" for setting, (old, new) in pairs.items() if new != old
    ], run_name.strip()


@st.cache_resource(max_entries=4, show_spinner=False)
def _config(
    name: str,
    size: str,
    overrides: tuple[str, ...],
    data: Path,
    written: int,
    run_name: str | None,
    device: str,
) -> tuple[RunConfig, str]:
    config = RunConfig.read(recipes.load(name, size, overrides), data, name=run_name, device=device)
    low, high = map(describe.duration, costs.seconds(config.operations(), job.cores()))
    return config, f"{len(config.split.rows):,} training rows: about {low} to {high} on the CPU."


def _submit(config: RunConfig) -> None:
    one = job.Job(config.folder)
    with st.spinner("Checking the data, backbone and memory…"):
        config.check()
        if (one.folder / "model").exists():
            st.info(
                f"This is already done, as {text.plain(one.name)}. Change a setting or the name."
            )
            return
        one.start(config.arguments(), prepare=config.freeze)
    st.session_state.watched = st.session_state.get("watched", set()) | {one}
    st.rerun()
