"""Stream audio to a running service, and subscribe to its events."""
