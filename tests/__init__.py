"""A package, since sippy installs a top-level `tests` that would win over a plain folder."""
