"""Many recordings at once: scored on every core, ranked, and saved into the history."""
