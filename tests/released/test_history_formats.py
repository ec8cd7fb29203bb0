"""A history that a release wrote must open in every later one. Never change the samples."""

import csv
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from angerline.service.history import outbox, reports
from angerline.service.history.database import FILE_NAME, Database
from angerline.service.history.selection import Selection
from angerline.service.review.export import reviewed_turns
from angerline.service.webhooks.receiver import Receiver
from tests.service.history.made_up import call, ids, stored, write


def test_a_format_1_history_is_read_searched_and_added_to(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as sample:
        sample.executescript(Path(__file__).with_name("history-v1.sql").read_text("utf-8"))
    with Database.open(tmp_path) as database:
        angry = stored(database, "angry")
        assert angry.parameters == {"tenant": "acme", "name": "Zoë"}
        assert [turn.prompt for turn in angry.turns] == ["menu", "pin", "pin", "pin"]
        assert (angry.summary.turns_skipped, angry.escalations[0].turn) == (1, 4)
        assert ids(database) == ["open", "angry"]
        for filters in (
            {"parameters": {"name": ["Zoë"]}, "platform": "twilio", "call_id": "angry"},
            {"search": "ACME", "escalated": True, "prompt": "pin", "angry": True},
        ):
            assert ids(database, **filters) == ["angry"]

        write(database, call("new", "pin!"))
        report = database.read(partial(reports.rank_prompts, selection=Selection(), limit=1))
        [pin] = report.prompts
        assert (pin.prompt, pin.turns_angry, pin.escalations, pin.calls_ended) == ("pin", 3, 1, 2)

        wanted = {Receiver("https://crm.example.com/angerline", "").id: 10}
        [due] = database.write(partial(outbox.exchange, changes=outbox.Changes([], [], [], wanted)))
        assert '"id":"1774267208000-0"' in due.body

    with reviewed_turns(tmp_path, None) as manifest:
        rows = csv.DictReader(manifest.read_text("utf-8-sig").splitlines())
        assert [(row["rater"], row["label"], row["sampling_weight"]) for row in rows] == [
            ("zoë", "slightly angry", "2.0"),
            ("supervisor", "not angry", "0"),
        ]
