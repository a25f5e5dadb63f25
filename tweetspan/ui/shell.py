"""What every page shares: the look, the sidebar, the chosen model, and how errors are shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from tweetspan import pipeline
from tweetspan.files import backbones, home, stored
from tweetspan.types import DEVICES
from tweetspan.ui import text, training

_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
_PAGES = {
    "app.py": ("Find a span", "ink_highlighter"),
    "pages/runs.py": ("Runs", "monitoring"),
    "pages/data.py": ("Data", "database"),
}
_MODELS = {
    "fast": "small, instant and offline.",
    "ensemble": "the most accurate; needs one download.",
    "The rest": "your finished runs. All read English only.",
}


@contextmanager
def page(title: str, lead: str) -> Iterator[None]:
    """Wrap a page's body. An error that the user can put right shows as a message."""
    st.set_page_config(page_title=f"{title} · tweetspan", page_icon="🖍️", initial_sidebar_state=310)
    st.html(f"<style>{_STYLE}</style>")
    st.title(title, anchor=False)
    st.markdown(lead)
    _sidebar()
    with text.errors():
        yield


def model() -> pipeline.Model:
    """The model that the sidebar names. A link can name one, but only a click starts a download."""
    folder = home.models()[st.session_state.model]
    if missing := backbones.missing(stored.manifest(folder), folder):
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
    return _load(folder, (folder / home.MANIFEST).stat().st_mtime_ns, st.session_state.device)


def _sidebar() -> None:
    models = home.models()
    if "default_model" not in st.session_state:
        best = home.shipped().get("ensemble")
        ready = best and not backbones.missing(stored.manifest(best), best)
        st.session_state.default_model = "ensemble" if ready else "fast"
    with st.sidebar:
        st.html('<div class="ts-brand ts-positive">tweet<mark>span</mark></div>')
        with st.container(gap="xsmall"):
            for script, (label, icon) in _PAGES.items():
                st.page_link(script, label=label, icon=f":material/{icon}:")
        training.active_jobs()
        about = "  \n".join(f"**{name}**: {what}" for name, what in _MODELS.items())
        default = list(models).index(st.session_state.default_model)
        st.selectbox("Model", models, default, key="model", bind="query-params", help=about)
        device = st.selectbox(
            "Device",
            DEVICES,
            key="device",
            persist_state="session",
            help="For predicting and training. **auto** takes a GPU if there is one to gain from.",
        )
        with st.expander("Train a model", expanded=True):
            training.form(device)


@st.cache_resource(max_entries=3, show_spinner="Loading the model…")
def _load(folder: Path, written: int, device: str) -> pipeline.Model:
    """`written` tells a run from an earlier one of the same name."""
    return pipeline.load(folder, device)
