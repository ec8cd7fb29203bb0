"""Who may do what: keys, and the signatures of platforms."""
