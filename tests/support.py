import asyncio
import os
import shutil

import pytest

from load_tests import servers


def require(present, reason):
    """Skip for a user who lacks a real part. In CI nothing may be missing."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def running_redis(folder=None):
    require(shutil.which("redis-server"), "needs redis-server")
    return servers.running_redis(folder)


async def eventually(condition, within_s=15):
    """Poll until `condition()` is true, while the event loop keeps running."""
    async with asyncio.timeout(within_s):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return result
