"""The server: platforms stream audio in, subscribers read events out."""
