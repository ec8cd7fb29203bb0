import time
from email.utils import formatdate

import pytest

from angerline.service.webhooks.receiver import retry_after_s


def test_retry_after_is_seconds_or_a_date_and_anything_else_is_ignored():
    assert retry_after_s("120") == 120
    assert retry_after_s(formatdate(time.time() + 600, usegmt=True)) == pytest.approx(600, abs=5)
    for header in ("", "soon", "-1", "nan", formatdate(0, usegmt=True)):
        assert retry_after_s(header) == 0
