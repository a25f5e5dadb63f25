"""Phrases is part of Themes now. This keeps links to it working."""

import streamlit as st

st.switch_page("pages/themes.py", query_params=st.query_params.to_dict() | {"view": "Phrases"})
