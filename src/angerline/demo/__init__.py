"""Synthetic calls, so that the product can be tried without a telephone."""
