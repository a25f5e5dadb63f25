"""Group a file's complaints, and its praise, by meaning."""
