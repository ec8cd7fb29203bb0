"""Labelled turns, read from manifests and folders."""
