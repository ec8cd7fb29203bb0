import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from scipy.stats import binomtest

from angerline.service.history import reports
from angerline.service.history.selection import Selection
from tests.service.history.made_up import MONDAY, call, write

BERLIN = ZoneInfo("Europe/Berlin")


def prompts(database, **filters):
    return database.read(lambda each: reports.rank_prompts(each, Selection(**filters), 1000))


def trend(database, by, zone=UTC, **filters):
    return database.read(lambda each: reports.trend(each, Selection(**filters), by, zone)).periods


def test_three_turns_cannot_top_the_list(database):
    assert (prompts(database).prompts, trend(database, "day")) == ([], [])
    write(database, call("a", "rare! " * 3 + "good " * 50 + "bad! bad bad bad " * 10 + "bad!! -"))
    report = prompts(database)
    assert [(row.prompt, row.rank) for row in report.prompts] == [
        ("bad", 1),
        ("good", 2),
        ("rare", None),
    ]
    bad = report.prompts[0]
    assert (bad.turns, bad.turns_angry, bad.escalations, bad.calls_ended) == (41, 11, 1, 0)
    interval = binomtest(11, 41).proportion_ci(method="wilson")
    assert (bad.share_low, bad.share_high) == pytest.approx(tuple(interval), abs=1e-4)
    assert (report.without_prompt.turns, report.without_prompt.calls_ended) == (1, 1)


def test_a_prompt_that_callers_hang_up_on_without_answering_is_listed(database):
    events = call("a", "menu")
    events[-1].prompt = "hold_music"
    write(database, events)
    row = prompts(database).prompts[-1]
    assert (row.prompt, row.turns, row.share_angry, row.calls_ended) == ("hold_music", 0, None, 1)


def test_the_reports_agree_with_counting_the_events(database, monkeypatch):
    monkeypatch.setattr(reports, "CALLS_AT_ONCE", 7)
    generator = random.Random(2)
    words = [f"p{number}{mark}" for number in range(6) for mark in ("", "", "!", "!!", "?")]
    calls = [
        call(
            f"c{number}",
            " ".join(generator.choices(words, k=generator.randint(1, 8))),
            MONDAY + timedelta(hours=generator.uniform(0, 300)),
            tenant=generator.choice(["acme", "other"]),
        )
        for number in range(80)
    ]
    write(database, *calls)
    since = MONDAY + timedelta(hours=30)
    filters = {"parameters": {"tenant": ["acme"]}, "since": since}
    chosen = [c for c in calls if c[0].parameters["tenant"] == "acme" and c[0].time >= since]

    counts = Counter((e.prompt, e.type) for events in chosen for e in events[1:])
    angry = Counter(e.prompt for events in chosen for e in events if getattr(e, "angry", False))
    rows = prompts(database, **filters).prompts
    assert {r.prompt: (r.turns_angry, r.turns, r.escalations, r.calls_ended) for r in rows} == {
        name: (
            angry[name],
            *(counts[name, kind] for kind in ("turn.scored", "call.escalated", "call.ended")),
        )
        for name, _ in counts
    }
    days = trend(database, "day", BERLIN, **filters)
    assert {day.date: day.calls for day in days} == Counter(
        c[0].time.astimezone(BERLIN).date() for c in chosen
    )
    for periods in (days, trend(database, "week", BERLIN, **filters)):
        assert sum(period.turns_angry for period in periods) == angry.total()
        assert sum(period.escalations for period in periods) == sum(r.escalations for r in rows)
        assert sum(p.calls_escalated for p in periods) == sum(
            c[-1].summary.escalated for c in chosen
        )


def test_days_and_weeks_follow_the_viewers_clock_when_it_changes(database):
    moments = ("2026-03-28T22:59Z", "2026-03-28T23:00Z", "2026-03-29T21:59Z", "2026-03-29T22:00Z")
    write(database, *(call(moment, at=datetime.fromisoformat(moment)) for moment in moments))
    days = trend(database, "day", BERLIN)
    assert [(day.date.day, day.calls) for day in days] == [(28, 1), (29, 2), (30, 1)]
    assert days[1].until.timestamp() - days[1].since.timestamp() == 23 * 3600
    assert [(w.date.day, w.calls) for w in trend(database, "week", BERLIN)] == [(23, 3), (30, 1)]
    assert [(week.date.day, week.calls) for week in trend(database, "week")] == [(23, 4)]
