"""What a node records of itself: its counters and its log."""
