"""What the page hands over: the report, and the file with each row's theme."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from tweetspan.insights.report import page, records
from tweetspan.insights.report.contents import Report
from tweetspan.ui import text, widgets
from tweetspan.ui.themes.scope import Scope


def report(scope: Scope) -> None:
    """Of the filtered rows, by the chosen column. It is made when a button is pressed."""

    def content(write: Callable[[Report], bytes]) -> bytes:
        by = [scope.by] if scope.by else []
        return write(Report.of(scope.results, scope.themes, scope.filter, by, scope.dated))

    st.space("stretch")
    for label, kind, write in (
        ("Report", "html", page.as_html),
        ("Workbook", "xlsx", records.as_workbook),
    ):
        st.download_button(
            label,
            partial(content, write),
            f"{scope.result.stem}-report.{kind}",
            on_click="ignore",
            type="primary" if kind == "html" else "secondary",
            icon=":material/download:",
        )


def table(scope: Scope) -> None:
    model = text.plain(scope.result.model)
    widgets.heading("Every row", f"The whole file, with each row's theme and {model}'s answers.")
    scope.result.downloads(scope.themes)
