"""What every page shares: the look, the sidebar, the chosen model, and how errors are shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from tweetspan import pipeline
from tweetspan.jobs import job
from tweetspan.store import backbones, home, stored
from tweetspan.types import DEVICES
from tweetspan.ui import preloading, text, training, widgets

_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
_PAGES = {  # by group: each script's label and icon
    "": {"app": ("Find a span", "ink_highlighter")},
    "Analyse a file": {
        "tweets": ("Your tweets", "upload_file"),
        "themes": ("Themes", "bar_chart"),
    },
    "See why": {
        "errors": ("Errors", "troubleshoot"),
        "heatmaps": ("Heatmaps", "grid_on"),
        "candidates": ("Candidates", "format_list_numbered"),
        "reranker": ("Reranker", "swap_vert"),
        "attributions": ("Attributions", "flare"),
    },
    "Train and learn": {
        "label": ("Label", "edit_note"),
        "runs": ("Runs", "monitoring"),
        "data": ("Data", "database"),
        "lab": ("Language-model lab", "school"),
    },
}
_LINKS = {name: link for group in _PAGES.values() for name, link in group.items()}
_MODELS = {
    "fast": "small, instant and offline, and the better on complaints.",
    "ensemble": "the best on the competition's tweets; needs one download.",
    "The rest": "your finished runs. All read English only.",
}


@contextmanager
def page(title: str, lead: str, wide: bool = False, charts: bool = True) -> Iterator[None]:
    """Wrap a page's body. An error that the user can put right shows as a message."""
    job.keep_to_spare_core()
    st.set_page_config(page_title=f"{title} · tweetspan", page_icon="🖍️", initial_sidebar_state=310)
    st.html(f"<style>:root {{ --ts-width: {80 if wide else 56}rem; }} {_STYLE}</style>")
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.markdown(lead)
    if charts:
        preloading.wait_for_imports()
    _sidebar()
    with text.errors():
        yield
    if st.context.url:  # a browser's, and not a test's
        preloading.thread()


def link(name: str, label: str | None = None, **choices: str) -> None:
    """With `choices` for the page's widgets it is a button: a query would drop the others."""
    script, (own, icon) = "app.py" if name == "app" else f"pages/{name}.py", _LINKS[name]
    if not choices:
        st.page_link(script, label=label or own, icon=f":material/{icon}:")
    elif st.button(
        label or own,
        key=f"to-{name}-{choices}",
        on_click=widgets.choose(**choices),
        type="tertiary",
        icon=f":material/{icon}:",
    ):
        st.switch_page(script)


def links(*names: str, **choices: str) -> None:
    with st.container(horizontal=True, gap="small" if choices else "xsmall"):
        for name in names:
            link(name, **choices)


def model(thorough: bool = False) -> pipeline.Model:
    """The model that the sidebar names. A link can name one, but only a click starts a download."""
    folder = home.models()[st.session_state.model]
    manifest = stored.manifest(folder)
    if missing := backbones.missing(manifest, folder):
        names = text.plain(", ".join(name for name, _ in missing))
        st.info(
            f"This model needs a download from the Hugging Face hub, once: {names}. "
            "Until then, choose **fast** in the sidebar."
        )
        if not st.button("Download", type="primary", icon=":material/download:"):
            st.stop()
        with st.spinner("Downloading. The terminal shows the progress.", show_time=True):
            for backbone in missing:
                backbones.fetch(*backbone)
        st.rerun()
    return named_model(st.session_state.model, st.session_state.device, thorough)


def named_model(name: str, device: str, thorough: bool = False) -> pipeline.Model:
    """One that needs no download, whichever the sidebar names."""
    folder = home.model(name)
    manifest = stored.manifest(folder)
    thorough = thorough and manifest.usual != manifest.thorough  # or it would be loaded twice
    return _load(folder, (folder / home.MANIFEST).stat().st_mtime_ns, device, thorough)


def _sidebar() -> None:
    models = home.models()
    with st.sidebar:
        st.html('<div class="ts-brand ts-positive">tweet<mark>span</mark></div>')
        pickers = st.container(horizontal=True, gap="xsmall", wrap=False)
        training.active_jobs()
        with st.container(gap=None):
            for group, names in _PAGES.items():
                if group:
                    st.html(f'<div class="ts-quiet ts-group">{group}</div>')
                for name in names:
                    link(name)
        about = "  \n".join(f"**{name}**: {what}" for name, what in _MODELS.items())
        pickers.selectbox(
            "Model",
            models,
            list(models).index("fast"),
            key="model",
            bind="query-params",
            persist_state="session",
            help=about,
        )
        device = pickers.selectbox(
            "Device",
            DEVICES,
            key="device",
            width=96,
            persist_state="session",
            help="For predicting and training. **auto** takes a GPU if there is one to gain from.",
        )
        with st.expander("Train a model", expanded=True):
            training.form(device)


@st.cache_resource(max_entries=4, show_spinner="Loading the model…")
def _load(folder: Path, written: int, device: str, thorough: bool) -> pipeline.Model:
    """`written` tells a run from an earlier one of the same name."""
    return pipeline.load(folder, device, thorough=thorough)
