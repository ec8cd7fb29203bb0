"""What an operator fears: each fault, and how the events fare."""

import asyncio
import tempfile
import time

from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.service.settings import Settings
from load_tests.bench import CALL_S, USUAL_CALLS, Bench, alone_on_a_core, service
from load_tests.drills.chaos import run_chaos
from load_tests.drills.drill import ENDED, Row, drill
from load_tests.page import figure, table
from load_tests.servers import running_redis
from load_tests.traffic.generator import Load
from load_tests.traffic.scripts import rehearse

OUTAGE_S = 3
DRAIN_S = 2
SEED, ROUNDS = 1, 12
PADDING = "note=" + "x" * 8000  # for each `call.started`, so that the sockets' buffers fill


def run(bench: Bench) -> str:
    drills = (_kill_a_node, _restart_redis, _stall, _drop_sockets, _sigterm, _overload, _mix)
    return table(
        ["Drill", "Events", "Lost", "Doubled", "Out of order", "Also"],
        (asyncio.run(each(bench)) for each in drills),
    )


async def _kill_a_node(bench: Bench) -> Row:
    with (
        alone_on_a_core(running_redis()) as redis,
        service(redis_url=redis.url) as survivor,
        service(redis_url=redis.url) as doomed,
    ):

        async def kill() -> None:
            doomed.process.kill()

        load = Load([survivor.ws_url, doomed.ws_url], bench.scripts(), USUAL_CALLS)
        result = await drill(survivor.url, load, kill)
    cut = [call.call_id for call in result.outcome.calls[1::2]]
    last = max(at for call_id, key, at in result.heard if key == ENDED and call_id in cut)
    remark = f"the subscriber knew of its calls' end in {figure(last - result.fault_at)} s"
    return result.row("Kill one of two nodes", remark, cut)


async def _restart_redis(bench: Bench) -> Row:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_redis(folder) as redis,
        service(redis_url=redis.url) as first,
        service(redis_url=redis.url) as second,
    ):
        statuses = []

        async def restart() -> None:
            redis.stop()
            await asyncio.sleep(OUTAGE_S)
            statuses.append(first.health()["status"])
            redis.start()

        load = Load([first.ws_url, second.ws_url], bench.scripts(), USUAL_CALLS)
        result = await drill(first.url, load, restart)
        statuses.append(first.health()["status"])
    remark = f"`/health` said `{'`, then `'.join(statuses)}`; {result.latency}"
    return result.row(f"Kill Redis for {OUTAGE_S} s, under two nodes", remark)


async def _stall(bench: Bench) -> Row:
    with service() as server:
        load = Load([server.ws_url], bench.scripts(), USUAL_CALLS, subscribers=1, query=PADDING)
        result = await drill(server.url, load, stalled=True)
    return result.row("Stall a subscriber throughout", f"{result.latency} for another")


async def _drop_sockets(bench: Bench) -> Row:
    scripts = bench.scripts()
    for number in range(0, len(scripts), 2):
        audio = bench.speech.call(CALL_S, CALL_S * number)
        *_, last = (e for e in bench.detector.score(audio) if e.type == "turn.scored")
        middle = round((last.start_s + last.end_s) / 2 * SAMPLE_RATE)
        scripts[number] = rehearse(audio[:middle], bench.detector.call(), drops=True)
    with service() as server:
        result = await drill(server.url, Load([server.ws_url], scripts, USUAL_CALLS))
        remark = f"{server.health()['active_calls']} calls were left open"
    return result.row("Reset half of the sockets in mid-turn", remark)


async def _sigterm(bench: Bench) -> Row:
    with service(drain_s=DRAIN_S) as server:
        exits = []

        async def terminate() -> None:
            server.process.terminate()
            exits.append((await asyncio.to_thread(server.process.wait), time.monotonic()))

        load = Load([server.ws_url], bench.scripts(), USUAL_CALLS)
        result = await drill(server.url, load, terminate)
    [(status, at)] = exits
    remark = f"it exited with {status} after {figure(at - result.fault_at)} s"
    cut = [call.call_id for call in result.outcome.calls]
    return result.row(f"SIGTERM, with `--drain-s {DRAIN_S}`", remark, cut)


async def _overload(bench: Bench) -> Row:
    capacity = Settings.model_fields["max_calls"].default
    offered = 2 * capacity
    with service() as server:
        load = Load([server.ws_url], bench.scripts(), offered, ramp_s=CALL_S - 1, capacity=capacity)
        result = await drill(server.url, load)
    remark = f"{result.outcome.refused:,} of {offered:,} calls were refused; {result.latency}"
    return result.row("Offer twice the capacity", remark)


async def _mix(bench: Bench) -> Row:
    found = await run_chaos(SEED, ROUNDS)
    remark = f"{found.told:,} more were reported as missed; seed {SEED}, with 8 calls at a time"
    name = f"Mix {len(found.faults)} faults at random"
    return name, found.events, found.lost, found.doubled, found.out_of_order, remark
