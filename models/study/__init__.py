"""The papers' experiments, repeated on any labelled turns."""
