"""A file's themes, comparisons and trends: gathered once, and written in several forms."""
