"""The sidebar's training form, and the live list of active jobs."""

import shlex
from pathlib import Path

import streamlit as st

from tweetspan import recipes
from tweetspan.jobs import describe, job
from tweetspan.tables import datasets
from tweetspan.training import costs
from tweetspan.training.config import RunConfig
from tweetspan.ui import names, text

_SAMPLE, _KAGGLE, _UPLOAD, _PATH = "sample", "competition", "an upload", "a path"
_SOURCES = {_SAMPLE: "Built-in sample", _KAGGLE: "Competition data"}
_OTHER_SOURCES = {_UPLOAD: "Upload a file", _PATH: "A path"}


def form(device: str) -> None:
    """Train comes first, so that a laptop's screen shows it. Its caption says what it will do."""
    top, choices = st.container(gap="xsmall"), st.container()
    source, title = _source()
    if (own := source not in _SOURCES) != st.session_state.get("own_data", False):
        offered = {"recipe": "adapt", "size": "cpu"} if own else {"recipe": "fast", "size": "smoke"}
        st.session_state.update(offered, own_data=own)
    recipe_names = sorted(recipes.names(), key=lambda name: name != "fast")
    name = choices.selectbox("Recipe", recipe_names, key="recipe", persist_state="session")
    size = choices.segmented_control(
        "Size",
        recipes.SIZES,
        default="smoke",
        required=True,
        key="size",
        persist_state="session",
        width="stretch",
        help="**smoke** starts from the shipped encoder and takes about a minute. **cpu** takes "
        "minutes to hours. **gpu** trains for longer, and **full** is the winners' scale. "
        "Those two want a GPU.",
    )
    with text.errors():
        if not (data := _data(source)):
            top.caption("To train, give it the data below.")
            return
        overrides, run_name = _settings(name, size)
        written = data.stat().st_mtime_ns if data.is_file() else 0
        config, estimate = _config(
            name, size, tuple(overrides), data, written, run_name or None, device
        )
        with top, text.errors():
            if st.button("Train", type="primary", width="stretch", icon=":material/play_arrow:"):
                submit(config)
            st.caption(text.plain(f"{name}, at {size} size. {title}: {estimate}"))
        text.notes(config.notes)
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
                st.progress(
                    state.share, f"**{text.plain(names.job(one))}**  \n{describe.status(state)}"
                )
                if st.button(
                    "Cancel", key=f"cancel-{one.name}", type="tertiary", icon=":material/stop:"
                ):
                    one.cancel()
                    st.rerun()

    draw()
    if started := st.session_state.pop("announced", None):
        st.toast(f"{text.plain(started)} has started. Follow it on Runs.", duration="long")
    for one in st.session_state.get("watched", set()) - before.keys():
        if one.kind == "train" and one.folder.exists():
            st.toast(f"{text.plain(one.name)} is {one.state().status}. See Runs.", duration="long")
    st.session_state.watched = set(before)


def _active() -> dict[job.Job, job.State]:
    return {one: state for one, state in job.listing().items() if state.status in job.ACTIVE}


def _source() -> tuple[str, str]:
    """The data's name and title. The competition's is the default from the moment it is here."""
    sets = datasets.labelled_sets()
    kept = {name: title for name, title in names.sets().items() if name in sets.keys() - _SOURCES}
    titles = _SOURCES | kept | _OTHER_SOURCES
    if _KAGGLE in sets and not st.session_state.get("had_competition"):
        st.session_state.source = _KAGGLE
    st.session_state.had_competition = _KAGGLE in sets
    if uploaded := st.session_state.pop("uploaded_set", None):
        st.session_state.source = uploaded
    source = st.selectbox(
        "Data",
        titles,
        format_func=lambda name: titles.get(name, name),
        key="source",
        persist_state="session",
        help="The sample is 300 model-written, model-labelled tweets: good for trying things, and "
        "no benchmark. An upload is kept among your sets, on the Data page.",
    )
    return source, titles[source]


def _data(source: str) -> Path | None:
    if source == _KAGGLE and not datasets.competition().exists():
        st.caption("It is not on this machine yet.")
        st.page_link("pages/data.py", label="Get the data", icon=":material/download:")
        return None
    if source not in _OTHER_SOURCES:
        return datasets.path_of(source)
    st.caption("A table with text and any labels. The Data page takes other columns.")
    if source == _UPLOAD:
        if upload := st.file_uploader("File", label_visibility="collapsed"):
            st.session_state.uploaded_set = datasets.keep(upload.getvalue(), upload.name)
            st.rerun()
        return None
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
    split = config.split
    rows, held = len(split.rows) + len(split.extra), len(split.holdout) + len(split.extra_holdout)
    estimate = f"{rows:,} training rows, about {low} to {high} on the CPU."
    if rows + held < (given := len(config.tweets) + len(config.extra)):
        estimate += (
            f" This size uses only {rows + held:,} of its {given:,} rows. "
            "A larger one uses them all."
        )
    return config, estimate


def submit(config: RunConfig) -> None:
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
    st.session_state.update(started_run=one.name, announced=one.name)
    st.rerun()
