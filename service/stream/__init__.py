"""One platform's stream: what its messages mean, and when they are served."""
