"""Your tweets: from an untouched export to a span for every row."""

import streamlit as st

from tweetspan import tables
from tweetspan.insights import extraction
from tweetspan.jobs import job
from tweetspan.jobs.tasks import Extract
from tweetspan.store import hashes
from tweetspan.ui import files, reading, rows, shell, text, widgets
from tweetspan.ui.labelling import choosing

PREVIEW, MANY = 6, 500  # rows


def new_file(content: bytes, name: str, key: str) -> None:
    if not (table := reading.choose(content, name, key, reading.UNLABELLED)):
        return
    texts, labels = extraction.questions(table)
    model = shell.model()
    if st.button(
        f"Find the spans in {len(table):,} rows", type="primary", icon=":material/play_arrow:"
    ):
        Extract(
            name=name,
            content=hashes.of_bytes(content),
            choices=table.choices,
            model=st.session_state.model,
            weights=model.manifest.hash,
            device=st.session_state.device,
        ).start(content)
        st.session_state.uploads += 1  # which empties the uploader
        st.rerun()
    if len(model.parts) > 1 and len(table) > MANY:
        st.caption("On a CPU, **fast** (in the sidebar) does this many rows far sooner.")
    widgets.heading(
        "Preview",
        f"The first rows, as {text.plain(st.session_state.model)} answers them. {rows.KEY}",
    )
    some = texts[:PREVIEW]
    spans = extraction.fill(extraction.Spans.waiting(len(some)), model, some, labels)
    st.html(rows.listed(some, spans, range(len(some))))
    rows.note_if_no_opinions(spans)


def earlier_file(one: job.Job, task: Extract, newest: bool) -> None:
    title = text.plain(f"{task.name[:80]}, with {task.model}")
    with st.container(border=True), text.errors():
        state = one.state()
        st.markdown(f"**{title}**")
        widgets.job_progress(one)
        if state.status == "done":
            st.caption(text.plain(files.summary(one.folder)))
            if newest:
                result = files.result(one.folder)
                first = range(min(PREVIEW // 2, len(result.table)))
                st.html(rows.listed(result.texts, result.spans, first))
                rows.note_if_no_opinions(result.spans)
                result.downloads()
        with st.container(horizontal=True, vertical_alignment="center"):
            if state.status == "done":
                label = "See its themes" if newest else "See its themes, or download it"
                shell.link("themes", label, file=one.name)
            if st.button(
                "Label it", key=f"label-{one.name}", type="tertiary", icon=":material/edit_note:"
            ):
                choosing.open_file(task.file(), task.name, task.choices)
                st.switch_page("pages/label.py")
            if state.status not in job.ACTIVE:
                with st.popover("Delete", type="tertiary", key=f"ask-{one.name}"):
                    if st.button("Delete the app's copy and its results", key=f"delete-{one.name}"):
                        one.delete()
                        st.rerun()


with shell.page(
    "Your tweets",
    "Bring an export as it is: CSV, Excel, JSON, Parquet, plain lines, or a zip such as an X "
    "archive. It stays on this machine.",
):
    upload = st.file_uploader(
        "A file of tweets or reviews",
        key=f"upload-{st.session_state.setdefault('uploads', 0)}",
        max_upload_size=tables.MAX_UPLOAD >> 20,
        label_visibility="collapsed",
    )
    with text.errors():
        if upload:
            new_file(upload.getvalue(), upload.name, upload.file_id)
    tasks = Extract.every()
    if tasks:
        st.subheader("Your files", anchor=False)
    elif not upload:
        sample = files.result(None)
        widgets.heading(
            "What you will get",
            f"Every row with its span and opinions, as in the sample here. {rows.KEY}",
        )
        st.html(rows.listed(sample.texts, sample.spans, range(PREVIEW)))
        shell.link("themes", "See the sample's themes")
    for place, (one, task) in enumerate(tasks.items()):
        earlier_file(one, task, newest=place == 0)
