"""One translator for each family of wire protocols. None of them does any I/O."""
