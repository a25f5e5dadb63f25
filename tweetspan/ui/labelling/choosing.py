"""Which file to label: one that was here before, an upload, or an annotation tool's export."""

from pathlib import Path

import streamlit as st

from tweetspan import tables
from tweetspan.insights import labelling
from tweetspan.insights.labelling import LabellingFile
from tweetspan.tables import exchange
from tweetspan.tables.columns import Choices, Role
from tweetspan.ui import names, reading, text

_ROLES: dict[Role, str] = {"text": "Choose…", "sentiment": "None"}
_CHOSEN = "labelling"  # the file's folder, in the URL


def file() -> LabellingFile | None:
    files = {one.folder.name: one for one in LabellingFile.every()}
    if not files:
        _add()
        return None
    titles = names.distinct({code: files[code].name[:80] for code in reversed(files)})
    asked = st.session_state.pop("opened_file", None) or st.query_params.get(_CHOSEN)
    if asked in files and st.session_state.get("labelling_file") != asked:
        st.session_state.labelling_file = asked
    with st.container(horizontal=True, vertical_alignment="bottom"):
        code = st.selectbox(
            "File",
            list(files),
            format_func=titles.__getitem__,
            key="labelling_file",
            persist_state="session",
            on_change=lambda: st.session_state.update(opened_file=st.session_state.labelling_file),
            label_visibility="collapsed",
        )
        adding = st.toggle("Add a file, or import labels", key=_key("adding"))
    st.query_params[_CHOSEN] = code
    if adding:
        with st.container(border=True):
            _add()
        return None
    if report := st.session_state.pop("import_report", None):
        st.success(text.plain(report[0]))
        if report[1:]:
            st.warning("  \n".join(map(text.plain, report[1:])))
    return loaded(files[code])


def loaded(file: LabellingFile) -> LabellingFile:
    """One object for all tabs, which holds the parsed file."""
    return _loaded(file.folder, file)


def open_file(content: bytes, name: str, choices: Choices) -> None:
    """Keep it, and make it the one that the page shows next."""
    _show(LabellingFile.keep(content, name, choices))


def _add() -> None:
    tweets, export = st.tabs(["Tweets to label", "Import from Label Studio or doccano"])
    with tweets, text.errors():
        _upload()
    with export, text.errors():
        _import()


def _upload() -> None:
    upload = st.file_uploader(
        "A file of tweets or reviews, in any form that Your tweets takes",
        key=_key("texts"),
        max_upload_size=tables.MAX_UPLOAD >> 20,
    )
    if not upload:
        return
    if not (table := reading.choose(upload.getvalue(), upload.name, upload.file_id, _ROLES)):
        return
    if given := sum(label not in (None, "unknown") for label in table.labels()):
        st.caption(
            f"{given:,} rows have a sentiment, and count as labelled. To label them afresh, set "
            "Sentiment to “None”."
        )
    if st.button("Start labelling", type="primary", icon=":material/play_arrow:"):
        open_file(upload.getvalue(), upload.name, table.choices)
        st.rerun()


def _import() -> None:
    upload = st.file_uploader(
        "Label Studio's JSON or JSON-MIN, or doccano's JSONL or its zip",
        key=_key("export"),
        max_upload_size=tables.MAX_UPLOAD >> 20,
    )
    if not upload:
        return
    export = exchange.read(upload.getvalue(), upload.name)
    found = f"{len(export.posts):,} of its {len(export.texts):,} texts have a label."
    text.notes([found, *export.notes])
    overwrite = st.checkbox("Replace the labels that are here, where they differ")
    if st.button("Import", type="primary", icon=":material/upload:"):
        imported = labelling.import_labels(export, overwrite)
        st.session_state.import_report = [imported.summary, *export.notes]
        _show(imported.file)
        st.rerun()


def _show(file: LabellingFile) -> None:
    st.session_state.opened_file = file.folder.name
    st.session_state.files_added = st.session_state.get("files_added", 0) + 1


def _key(widget: str) -> str:
    """New after each file, which empties the uploaders."""
    return f"{widget}-{st.session_state.get('files_added', 0)}"


@st.cache_resource(max_entries=3, show_spinner="Reading the file…")
def _loaded(folder: Path, _file: LabellingFile) -> LabellingFile:
    _ = _file.texts
    return _file
