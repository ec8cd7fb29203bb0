"""Faults of Redis and of nodes, mixed at random, while calls drop and reconnect.

The rule: a subscriber gets every event once and in order, or is told that it missed some.

python -m load_tests.drills.chaos SEED ROUNDS
"""

import asyncio
import json
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import httpx
import redis
from websockets import WebSocketException
from websockets.asyncio.client import connect

from load_tests.drills.relay import Relay, relay_to
from load_tests.servers import Redis, Server, free_port, running_redis, running_server

NODES, CALLERS = 2, 8
SETTLING_S = 30

Event = dict[str, Any]


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    events: int = 0
    told: int = 0  # did not arrive, and the subscriber was told
    lost: int = 0  # did not arrive, and it was not
    doubled: int = 0
    out_of_order: int = 0
    left_live: int = 0  # calls that some node still lists as active at the end


class Cluster:
    """Each fault is a method, which returns once it is over."""

    def __init__(
        self, stack: AsyncExitStack, folder: Path, relays: list[Relay], store: Redis
    ) -> None:
        self.ports = [free_port() for _ in relays]
        self.nodes: dict[int, Server] = {}
        self._stack, self._folder, self._relays, self._redis = stack, folder, relays, store

    async def start_node(self, node: int) -> None:
        server = running_server(port=self.ports[node], redis_url=self._relays[node].url)
        self.nodes[node] = await asyncio.to_thread(self._stack.enter_context, server)

    async def kill_node(self, node: int, seconds: float) -> None:
        await asyncio.sleep(seconds / 2)
        self.nodes[node].process.kill()
        await self.start_node(node)

    async def cut_node_off(self, node: int, seconds: float) -> None:
        self._relays[node].cut()
        await asyncio.sleep(4 * seconds)  # at times for long enough to be taken for dead
        self._relays[node].mend()

    async def lose_replies(self, node: int, seconds: float) -> None:
        self._relays[node].loses_replies = True
        await asyncio.sleep(seconds)
        self._relays[node].mend()

    async def restart_redis(self, seconds: float) -> None:
        self._redis.stop()
        await asyncio.sleep(seconds)
        self._redis.start()

    async def restart_redis_empty(self, seconds: float) -> None:
        shutil.rmtree(self._folder / "appendonlydir")
        await self.restart_redis(seconds)

    async def rewind_redis(self, seconds: float) -> None:
        data, snapshot = self._folder / "appendonlydir", self._folder / "snapshot"
        shutil.copytree(data, snapshot)
        await asyncio.sleep(seconds)
        shutil.rmtree(data)
        snapshot.rename(data)
        await self.restart_redis(seconds / 4)

    async def flush_redis(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        with closing(redis.Redis.from_url(self._redis.url)) as admin:
            admin.flushall()

    async def starve_redis(self, seconds: float) -> None:
        with closing(redis.Redis.from_url(self._redis.url)) as admin:
            admin.config_set("maxmemory-policy", "allkeys-lru")
            admin.config_set("maxmemory", 1)
            await asyncio.sleep(seconds)
            admin.config_set("maxmemory", 0)

    def url(self, node: int, path: str) -> str:
        return f"ws://127.0.0.1:{self.ports[node]}{path}"

    async def live_calls(self) -> int:
        urls = (f"{node.url}/v1/calls?status=active" for node in self.nodes.values())
        replies = [await asyncio.to_thread(httpx.get, url, verify=False) for url in urls]
        return sum(len(reply.json()["calls"]) for reply in replies)


NODE_FAULTS = ("kill_node", "cut_node_off", "lose_replies")
REDIS_FAULTS = (
    "restart_redis",
    "restart_redis_empty",
    "rewind_redis",
    "flush_redis",
    "starve_redis",
)


async def _call_again_and_again(
    cluster: Cluster, name: str, dice: random.Random, streams: list[list[Event]]
) -> None:
    """Each stream's own events are the truth that the subscriber is held to."""
    for number in count():
        for hangs_up in [False] * dice.randrange(3) + [True]:
            path = f"/v1/calls/{name}-{number}/audio?endpointing=manual"
            streams.append(stream := [])
            with suppress(OSError, WebSocketException):
                async with connect(cluster.url(dice.randrange(NODES), path), proxy=None) as socket:
                    for _ in range(dice.randrange(2, 12)):
                        stream.append(json.loads(await socket.recv()))
                        await asyncio.sleep(0.1)
                        await socket.send('{"type":"end_turn"}')
                    if hangs_up:
                        await socket.send('{"type":"end_call"}')
                        stream += [json.loads(message) async for message in socket]
                    socket.transport.abort()
            await asyncio.sleep(dice.uniform(0, 0.2))


async def _follow(cluster: Cluster, dice: random.Random, heard: list[Event]) -> None:
    """A subscriber who moves from node to node, resuming from the last id that it saw."""
    last_id = "0"
    while True:
        url = cluster.url(dice.randrange(NODES), f"/v1/events?after={last_id}")
        with suppress(OSError, WebSocketException):
            async with connect(url, proxy=None, close_timeout=0) as socket:
                async with asyncio.timeout(dice.uniform(0.5, 3)):
                    async for message in socket:
                        heard.append(json.loads(message) | {"heard_at": time.time()})
                        last_id = heard[-1].get("id", last_id)
        await asyncio.sleep(0.05)


def judge(streams: list[list[Event]], heard: list[Event], found: Findings) -> Findings:
    def name(event: Event) -> tuple[str, str, str]:
        return event["call_id"], event["type"], event["time"]

    places = {name(event): place for place, event in enumerate(heard) if "call_id" in event}
    found.doubled = Counter(name(e) for e in heard if "call_id" in e).total() - len(places)
    notices = [(i, e["heard_at"]) for i, e in enumerate(heard) if e["type"] == "events.missed"]
    for stream in streams:
        furthest = -1
        for event in (event for event in stream if "call_id" in event):
            found.events += 1
            if (place := places.get(name(event))) is not None:
                found.out_of_order += place < furthest
                furthest = max(furthest, place)
                continue
            # A notice counts only if it came after the event, and after those before it.
            made_at = datetime.fromisoformat(event["time"]).timestamp()
            if any(i > furthest and 0 < at - made_at < SETTLING_S for i, at in notices):
                found.told += 1
            else:
                found.lost += 1
    return found


async def run_chaos(seed: int, rounds: int) -> Findings:
    """The seed fixes the faults and each caller's choices, but not how they fall in time."""
    dice, found = random.Random(seed), Findings()
    streams: list[list[Event]] = []
    heard: list[Event] = []
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        store = stack.enter_context(running_redis(folder))
        relays = [await stack.enter_async_context(relay_to(store.port)) for _ in range(NODES)]
        cluster = Cluster(stack, Path(folder), relays, store)
        await asyncio.gather(*map(cluster.start_node, range(NODES)))

        follower = asyncio.create_task(_follow(cluster, random.Random(dice.random()), heard))
        callers = [
            asyncio.create_task(
                _call_again_and_again(cluster, f"caller{n}", random.Random(dice.random()), streams)
            )
            for n in range(CALLERS)
        ]
        try:
            for _ in range(rounds):
                await asyncio.sleep(0.5)
                await _strike(cluster, dice, found)
            for caller in callers:
                caller.cancel()
            deadline = time.monotonic() + SETTLING_S
            while time.monotonic() < deadline:
                await asyncio.sleep(1)
                found.left_live = await cluster.live_calls()
                if not (found.left_live or judge(streams, heard, Findings()).lost):
                    break
        finally:
            for task in (follower, *callers):
                task.cancel()
            for node in cluster.nodes.values():
                node.process.kill()
    return judge(streams, heard, found)


async def _strike(cluster: Cluster, dice: random.Random, found: Findings) -> None:
    """A fault of Redis, one of a node, or both at once."""
    of_redis, of_node = dice.choice(REDIS_FAULTS), dice.choice(NODE_FAULTS)
    arguments = {of_redis: (), of_node: (dice.randrange(NODES),)}
    faults = dice.choice([[of_redis], [of_node], [of_redis, of_node]])
    found.faults += faults
    await asyncio.gather(
        *(getattr(cluster, f)(*arguments[f], dice.uniform(0.2, 2)) for f in faults)
    )
    await asyncio.sleep(0.5)  # for a node that has just started to be heard of


if __name__ == "__main__":
    print(asyncio.run(run_chaos(*map(int, sys.argv[1:3]))))
