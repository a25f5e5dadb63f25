"""Pure functions from numbers to Plotly figures. Colours suit the light theme and the dark."""
