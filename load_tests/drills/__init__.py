"""Faults under load, and what they do to the events."""
