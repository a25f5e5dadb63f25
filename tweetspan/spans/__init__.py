"""All offset arithmetic: pieces, tokens, the label shift, decoding and the metric. No torch."""
