"""The history with a million calls in it, in each database."""
