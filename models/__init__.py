"""The linear scorer, its file format, and what it remembers about a caller."""
