"""What holds for every adapter, on the simulators' streams and on damaged copies of them."""

import json
from random import Random

import pytest

from angerline.client.platforms import PLATFORMS
from angerline.service.adapters.base import Gap, ProtocolError, Reply, Start
from angerline.service.adapters.messages import MAX_GAP_S
from angerline.service.adapters.registry import ADAPTERS
from tests.service.adapters.damage import damaged
from tests.service.adapters.wire import CALL_ID, adapter_for, audio_in, feed

PACKETS = [bytes([n]) * 320 for n in range(6)]


def good_stream(name):
    platform = PLATFORMS[name](CALL_ID)
    return [*platform.greeting(), *map(platform.media, PACKETS), *platform.goodbye()]


def test_every_adapter_has_a_simulator():
    assert PLATFORMS.keys() == ADAPTERS.keys() | {"audiosocket"}


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_simulated_call_arrives_whole(name):
    adapter = adapter_for(name, CALL_ID)
    items = [*adapter.open(), *feed(adapter, *good_stream(name))]
    (start,) = (item for item in items if isinstance(item, Start))
    assert (start.call_id, start.options.encoding) == (CALL_ID, PLATFORMS[name].encoding)
    assert set(start.parameters) == ({"participant_id", "language"} if name == "genesys" else set())
    assert audio_in(items) == b"".join(PACKETS)
    assert not any(isinstance(item, Gap) for item in items)


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_damaged_stream_is_used_or_refused_but_never_breaks_the_contract(name):
    stream, refusals = good_stream(name), 0
    for seed in range(1000):
        adapter = adapter_for(name, CALL_ID)
        items = list(adapter.open())
        try:
            for message in damaged(stream, Random(seed)):
                items += adapter.receive(message)
        except ProtocolError as error:
            refusals += 1
            assert str(error).isprintable() and len(str(error)) < 200, seed
            json.loads(adapter.farewell(str(error), error=True) or "null")
        items += adapter.flush()

        starts = [at for at, item in enumerate(items) if isinstance(item, Start)]
        before_start = items[: starts[0]] if starts else items
        assert len(starts) <= 1, seed
        assert not any(isinstance(item, bytes | Gap) for item in before_start), seed
        assert all(0 <= item.seconds <= MAX_GAP_S for item in items if isinstance(item, Gap)), seed
        assert all(json.loads(item.message) for item in items if isinstance(item, Reply)), seed
    assert 0 < refusals < 1000
