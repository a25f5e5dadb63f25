"""How wide the page is. Only the browser knows, and charts that wrap need to."""

from collections.abc import Callable

import streamlit as st

STACKED = 600  # pixels, under which columns lie one above another
_USUAL = 1000  # pixels, until the browser has said
_RULER = """
export default ({ data, setStateValue }) => {
  const main = document.querySelector('[data-testid="stMainBlockContainer"]');
  const observer = new ResizeObserver(([entry]) => {
    const width = Math.floor(entry.contentRect.width / 50) * 50;
    if (width > 0 && width !== data) setStateValue("width", width);
  });
  observer.observe(main);
  return () => observer.disconnect();
};
"""


def fitted(draw: Callable[[int], None]) -> None:
    """Call `draw` with the page's width in pixels, and again if that changes. Once a page."""

    @st.fragment
    def measured() -> None:
        def remember() -> None:
            st.session_state.page_width = st.session_state.ruler.width

        width = st.session_state.get("page_width") or _USUAL
        ruler = st.components.v2.component("ruler", js=_RULER)
        ruler(key="ruler", data=width, on_width_change=remember)
        draw(width)

    measured()
