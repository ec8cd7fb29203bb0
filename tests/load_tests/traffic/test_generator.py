"""That the generator counts rightly. How fast anything is belongs to the benchmarks."""

import math
import sys
from dataclasses import replace

import pytest

if sys.platform != "linux":
    pytest.skip("the load tests need Linux", allow_module_level=True)

from angerline import Detector
from angerline.demo.sample_call import calm_call
from angerline.errors import InputError
from load_tests.servers import running_server
from load_tests.traffic.generator import Load, play
from load_tests.traffic.scripts import rehearse


@pytest.fixture(scope="module")
def outcome():
    detector, audio = Detector(), calm_call()[:26_000]
    scripts = [
        rehearse(audio, detector.call()),
        rehearse(audio, detector.call(), "twilio"),
        rehearse(audio[:16_000], detector.call(), drops=True),
    ]
    # Being busy, the server also reads these paced calls in batches, as no other test has it do.
    with running_server(max_calls=3, busy_calls=0) as server:
        pids = [server.process.pid]
        return play(Load([server.ws_url], scripts, 4, ramp_s=0.2, subscribers=2, pids=pids))


def test_every_subscriber_hears_the_rehearsed_events_of_each_admitted_call(outcome):
    assert outcome.refused == 1
    assert [("turn.scored", 1) in keys for keys in outcome.expected.values()] == [True] * 3
    assert [count.is_clean for count in outcome.tallies()] == [True, True]
    assert 0 < outcome.latency_ms(0) < math.inf
    assert outcome.cores > 0


def test_a_lost_event_leaves_no_latency_to_report(outcome):
    lossy = replace(outcome, subscribers=[outcome.subscribers[0][1:]])
    assert lossy.latency_ms(99) == math.inf
    with pytest.raises(InputError, match="lost=1"):
        lossy.check()


def test_a_generator_that_fell_behind_says_so(outcome):
    on_time = [outcome.began + tick / 1000 for tick in range(len(outcome.tick_times))]
    assert replace(outcome, tick_times=on_time).kept_up
    assert not replace(outcome, tick_times=[time + 0.1 for time in on_time]).kept_up
