"""A dialogue manager that hands each escalated call to an agent, once.

python docs/examples/hand_off.py
"""

import asyncio
import os

import httpx

from angerline.client import Client, EventsMissed
from angerline.events import CallEnded, CallEscalated

URL = os.environ.get("ANGERLINE_URL", "http://127.0.0.1:8000")
KEY = os.environ.get("ANGERLINE_KEY")


async def transfer_to_agent(call_id: str) -> None:
    """Put your platform's transfer here. `call_id` is the platform's own id for the call."""
    print(f"transferring {call_id} to an agent", flush=True)


async def live_calls() -> dict[str, bool]:
    """Whether each is escalated, by its id."""
    headers = {"Authorization": f"Bearer {KEY}"} if KEY else {}
    async with httpx.AsyncClient(base_url=URL, headers=headers) as web:
        response = await web.get("/v1/calls", params={"status": "active", "limit": 5000})
    calls = response.raise_for_status().json()["calls"]
    return {call["call_id"]: call["escalated"] for call in calls}


async def main() -> None:
    handed_off: set[str] = set()  # a call can calm down and escalate again

    async def hand_off(call_ids: set[str]) -> None:
        for call_id in call_ids - handed_off:
            handed_off.add(call_id)
            await transfer_to_agent(call_id)

    async def catch_up() -> None:
        calls = await live_calls()
        handed_off.intersection_update(calls)
        await hand_off({call_id for call_id, escalated in calls.items() if escalated})

    async with Client(URL, KEY).subscribe(types=["call.escalated", "call.ended"]) as events:
        await catch_up()
        print("waiting for angry callers", flush=True)
        async for event in events:
            match event:
                case CallEscalated():
                    await hand_off({event.call_id})
                case CallEnded():
                    handed_off.discard(event.call_id)
                case EventsMissed():
                    await catch_up()


if __name__ == "__main__":
    asyncio.run(main())
