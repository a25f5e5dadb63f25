"""Each file format, as a header and rows. `files.tables` is the way in."""
