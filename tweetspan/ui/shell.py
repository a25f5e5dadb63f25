"""What every page shares: the look, the sidebar, the chosen model, and how errors are shown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from tweetspan import pipeline
from tweetspan.errors import TweetspanError
from tweetspan.files import backbones, home, stored
from tweetspan.types import DEVICES

_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


@contextmanager
def page(title: str, lead: str) -> Iterator[None]:
    """Wrap a page's body. An error that the user can put right shows as a message."""
    st.set_page_config(page_title=f"{title} · tweetspan", page_icon="🖍️", initial_sidebar_state=260)
    st.html(f"<style>{_STYLE}</style>")
    st.title(title, anchor=False)
    st.markdown(lead)
    try:
        _sidebar()
        yield
    except TweetspanError as error:
        st.error(_plain(str(error)))


def model() -> pipeline.Model:
    """The model that the sidebar names. A link can name one, but only a click starts a download."""
    folder = home.models()[st.session_state.model]
    if missing := backbones.missing(stored.manifest(folder), folder):
        names = _plain(", ".join(name for name, _ in missing))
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


def signposts(*lines: tuple[str, str, str]) -> None:
    """Who should run which command, and why."""
    rows = (f"<div><b>{who}</b> <code>{command}</code> {why}</div>" for who, command, why in lines)
    st.html(f'<div class="ts-signposts ts-quiet">{"".join(rows)}</div>')


def _sidebar() -> None:
    models = home.models()
    if "default_model" not in st.session_state:
        best = home.shipped().get("ensemble")
        ready = best and not backbones.missing(stored.manifest(best), best)
        st.session_state.default_model = "ensemble" if ready else "fast"
    with st.sidebar:
        st.html('<div class="ts-brand ts-positive">tweet<mark>span</mark></div>')
        default = list(models).index(st.session_state.default_model)
        name = st.selectbox("Model", models, default, key="model", bind="query-params")
        about = st.empty()
        st.selectbox(
            "Device",
            DEVICES,
            key="device",
            persist_state="session",
            help="auto uses a GPU if there is one and the model is big enough to gain from it.",
        )
        st.caption("Everything runs on this machine. The models read English only.")
    about.caption(_plain(stored.manifest(models[name]).recipe.description))


@st.cache_resource(max_entries=3, show_spinner="Loading the model…")
def _load(folder: Path, written: int, device: str) -> pipeline.Model:
    """`written` tells a run from an earlier one of the same name."""
    return pipeline.load(folder, device)


def _plain(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
