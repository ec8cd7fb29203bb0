"""Calls and requests to load a service with, and the count of what came back."""
