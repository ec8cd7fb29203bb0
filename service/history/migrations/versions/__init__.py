"""One file for each format of the history."""
