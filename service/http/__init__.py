"""The HTTP routes: call state, uploads, health, metrics and the dashboard."""
