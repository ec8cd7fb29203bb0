"""A webhook receiver on loopback."""

from load_tests.receiver import SECRET, receiving

__all__ = ["SECRET", "receiving"]
