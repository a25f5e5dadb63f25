"""Each file format, as a header and rows. `tweetspan.tables` is the way in."""
