"""People label a sample of turns, and their labels say how well the model does."""
