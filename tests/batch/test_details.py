import os
from datetime import UTC, datetime

import pytest

from angerline.batch.details import date_of, read_details
from angerline.errors import InputError

LOCAL = datetime(2026, 3, 15, 14, 30).astimezone()


@pytest.fixture
def read(tmp_path):
    paths = [tmp_path / "week" / name for name in ("a.wav", "b.wav")]
    paths[0].parent.mkdir()
    for path in paths:
        path.touch()

    def read(text):
        (tmp_path / "calls.csv").write_text(text)
        warnings = []
        return read_details(tmp_path / "calls.csv", paths, warnings.append)[paths[0]], warnings

    return read


@pytest.mark.parametrize(
    "date", ["2026-03-15 14:30", "15.03.2026 14:30", "3/15/2026 2:30 PM", LOCAL.isoformat()]
)
def test_a_row_gives_a_date_a_channel_and_parameters(read, date):
    row, warnings = read(f"File;Date;Channel;Queue\na.wav;{date};1;billing\ngone.wav;;;\n")
    assert (row.date, row.channel, row.parameters) == (LOCAL, 1, {"queue": "billing"})
    assert "row 3: there is no file 'gone.wav'" in warnings[0]
    assert "b.wav has no row" in warnings[1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("week/a.wav,03/04/2026", "row 2: .* more than one day"),
        ("week/a.wav,14:30", "more than one day"),
        ("week/a.wav,soon", "cannot read the date"),
        ("week/a.wav,\na.wav,", "row 3: .* earlier row"),
    ],
)
def test_a_doubtful_row_is_not_guessed_at(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(f"file,date\n{rows}\n")


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("in-100-20260315-143000-1773585000.17.wav", LOCAL),
        ("2026-03-15_14-30-00.mp3", LOCAL),
        ("20260315_143000.123+0100_in.oga", datetime(2026, 3, 15, 13, 30, tzinfo=UTC)),
        ("order 20260315.wav", datetime.fromtimestamp(1e9, UTC)),
    ],
)
def test_a_file_is_dated_by_its_name_or_else_its_last_change(tmp_path, name, date):
    (tmp_path / name).touch()
    os.utime(tmp_path / name, (1e9, 1e9))
    assert date_of(tmp_path / name) == date


@pytest.mark.parametrize(("other", "month"), [("15/03/2026", 3), ("03/15/2026", 4)])
def test_another_row_settles_the_order_of_day_and_month(read, other, month):
    row, _ = read(f"file,date\na.wav,04/03/2026 12:00\nb.wav,{other}\n")
    assert row.date.month == month


def test_rows_that_disagree_on_the_order_settle_nothing(read):
    with pytest.raises(InputError, match=r"row 2: .* more than one day"):
        read("file,date\na.wav,04/03/2026\nb.wav,15/03/2026\nc.wav,03/15/2026\n")


def test_letter_case_and_the_form_of_accents_do_not_matter(read):
    row, _ = read("file,queue\nA.WAV,re\u0301clamations\n")
    assert row.parameters == {"queue": "réclamations"}
