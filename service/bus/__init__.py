"""Where events and call state live: in this process, or in Redis for several."""
