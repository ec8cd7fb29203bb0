"""The arguments that several commands share, and what is done with them."""
