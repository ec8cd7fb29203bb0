from datetime import UTC, datetime, timedelta
from functools import partial

from angerline.service.history.reading import page_of_calls
from angerline.service.history.selection import Selection
from tests.service.history.made_up import MONDAY, call, ids, write


def test_each_filter_selects_its_calls_and_filters_combine(database):
    day = timedelta(days=1)
    write(
        database,
        call("a", "menu pin", tenant="acme", customer="7"),
        call("b", "menu! pin!!", MONDAY + day, "twilio", tenant="acme"),
        call("sip:c", "menu pin!", MONDAY + 2 * day, tenant="Other", reseller="acme"),
    )
    cases = [
        ({}, "sip:c b a"),
        ({"since": MONDAY + day}, "sip:c b"),
        ({"until": MONDAY + day}, "a"),
        (
            {"since": datetime.min.replace(tzinfo=UTC), "until": datetime.max.replace(tzinfo=UTC)},
            "sip:c b a",
        ),
        ({"platform": "twilio"}, "b"),
        ({"escalated": True}, "b"),
        ({"escalated": False}, "sip:c a"),
        ({"angry": True}, "sip:c b"),
        ({"prompt": "menu", "angry": True}, "b"),
        ({"prompt": "menu", "angry": False}, "sip:c a"),
        ({"prompt": "men"}, ""),
        ({"parameters": {"tenant": ["acme"]}}, "b a"),
        ({"parameters": {"tenant": ["acme"], "customer": ["7"]}}, "a"),
        ({"parameters": {"tenant": ["acme"]}, "escalated": False}, "a"),
        ({"parameters": {"tenant": ["ac%"]}}, ""),
        ({"parameters": {"tenant": ["other"]}}, ""),
        ({"parameters": {"tenant": ["acme", "Other"]}}, "sip:c b a"),
        ({"call_id": "a"}, "a"),
        ({"call_id": "7"}, ""),
        ({"search": "acme"}, "sip:c b a"),
        ({"search": " other "}, "sip:c"),
        ({"search": "tenant=acme"}, "b a"),
        ({"search": "tenant: acme"}, "b a"),
        ({"search": "sip:c"}, "sip:c"),
    ]
    for filters, expected in cases:
        assert ids(database, **filters) == expected.split(), filters


def test_pages_give_each_call_once_even_if_all_started_together(database):
    write(database, *(call(f"c{number}", tenant="acme") for number in range(9)))
    for selection in (Selection(), Selection(parameters={"tenant": ["acme"]})):
        pages, cursor = [], None
        while not pages or cursor:
            page = database.read(
                partial(page_of_calls, selection=selection, limit=3, cursor=cursor)
            )
            pages.append([each.call_id for each in page.calls])
            cursor = page.next and int(page.next)
        assert list(map(len, pages)) == [3, 3, 3]
        assert len({call_id for page in pages for call_id in page}) == 9
