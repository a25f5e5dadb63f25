"""Controls that change a file's themes. Every change is kept at once, and can be undone."""

from collections.abc import Callable

import streamlit as st

from tweetspan.errors import TweetspanError
from tweetspan.insights.themes import assigning, editing, file
from tweetspan.insights.themes.records import Theme, Themes
from tweetspan.tables.exports import storable
from tweetspan.ui import text
from tweetspan.ui.themes.scope import Scope, pick, picked

_UNDOS = 20


def draw(scope: Scope) -> None:
    with st.container():  # which keeps the forms in their place whether or not it is empty
        if _history(scope) and st.button("Undo", icon=":material/undo:", type="tertiary"):
            scope.result.edit(lambda _: _history(scope).pop())
            st.rerun()
    forms = {"Rename": _rename, "Merge": _merge, "Add or split": _add, "Themes file": _file}
    with st.expander(
        "Edit the themes", icon=":material/edit:", key="editor", on_change="rerun"
    ) as box:
        if box.open:
            for tab, form in zip(st.tabs(list(forms)), forms.values(), strict=True):
                with tab:
                    form(scope)


def mover(scope: Scope, row: int) -> None:
    names = {text.plain(name): name for name in scope.themes.groups(scope.side).names}
    label = ":material/drive_file_move:"
    if into := st.menu_button(
        label, list(names), key=f"move-{row}", type="tertiary", help="Move to another theme"
    ):
        _apply(
            scope,
            lambda themes: editing.move(themes, row, names[into]),
            st.query_params.get("theme"),
        )


def _history(scope: Scope) -> list[Themes]:
    return st.session_state.setdefault(f"undo-{scope.result.folder}", [])


def _apply(scope: Scope, change: Callable[[Themes], Themes], show: str | None = None) -> None:
    try:
        with st.spinner("Placing the tweets…"):
            before = scope.result.edit(change)
    except TweetspanError as error:
        st.error(text.plain(storable(str(error))))
        return
    _history(scope)[:] = [*_history(scope), before][-_UNDOS:]
    st.session_state.edits = st.session_state.get("edits", 0) + 1  # which empties the forms
    if show != st.query_params.get("theme"):
        pick(theme=show and " ".join(show.split()))
    st.rerun()


def _key(name: str) -> str:
    return f"{name}-{st.session_state.get('edits', 0)}"


def _theme_box(scope: Scope, label: str, key: str) -> str:
    """Starts on the theme that was clicked."""
    names, chosen = scope.ranked.names, picked("theme", scope.ranked)
    at = names.index(chosen) if chosen else 0
    return st.selectbox(label, names, at, key=_key(f"{key}-{chosen}")) or ""


def _rename(scope: Scope) -> None:
    with st.form("rename", border=False):
        old = _theme_box(scope, "Theme", "renamed")
        new = st.text_input("New name", key=_key("new"), autocomplete="off")
        if st.form_submit_button("Rename", type="primary"):
            _apply(scope, lambda themes: editing.rename(themes, scope.side, old, new), new)


def _merge(scope: Scope) -> None:
    with st.form("merge", border=False):
        name, names = _theme_box(scope, "Merge", "merged"), scope.themes.groups(scope.side).names
        into = st.selectbox("Into", names, key=_key("into"), help="Other removes the theme.")
        if st.form_submit_button("Merge", type="primary"):
            _apply(scope, lambda themes: editing.merge(themes, scope.side, name, into), into)


def _add(scope: Scope) -> None:
    with st.form("add", border=False):
        name = st.text_input("Name", key=_key("name"), placeholder="Refunds", autocomplete="off")
        examples = st.text_input(
            "Example words, if you like",
            key=_key("examples"),
            placeholder="money back, reimburse",
            autocomplete="off",
        )
        out_of = st.selectbox(
            "Take its tweets from",
            scope.ranked.names,
            None,
            key=_key("source"),
            placeholder="Every theme",
        )
        if st.form_submit_button("Add", type="primary"):
            theme, results = Theme(scope.side, name, examples), scope.results
            _apply(scope, lambda themes: editing.add(themes, results, theme, out_of), name)


def _file(scope: Scope) -> None:
    st.caption("Apply one themes file to each month's export, and the months compare.")
    upload = st.file_uploader(
        "One theme a line, as `name` or `name: example words`", key=_key("file"), max_upload_size=1
    )
    with st.container(horizontal=True):
        if st.button("Apply the file", type="primary", disabled=not upload) and upload:
            content, name = upload.getvalue(), upload.name
            _apply(scope, lambda _: assigning.assign(scope.results, file.parse(content, name)))
        st.download_button(
            "Save these themes",
            storable(file.written(scope.themes.themes)),
            f"{scope.result.stem}-themes.txt",
            on_click="ignore",
            icon=":material/download:",
        )
        if st.button("Find themes afresh"):
            _apply(scope, lambda _: assigning.assign(scope.results))
