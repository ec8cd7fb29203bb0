import os

import pytest


def require(present, reason):
    """Skip for a user who lacks a real part. In CI nothing may be missing."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
