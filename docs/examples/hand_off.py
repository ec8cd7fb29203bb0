"""A dialogue manager that names its prompts, and hands each escalated call to an agent, once.

python docs/examples/hand_off.py
"""

import asyncio
import os
from contextlib import suppress

from angerline.call_state import INTERRUPTIONS
from angerline.client import Client, EventsMissed, ServiceError
from angerline.events import CallEnded, CallEscalated, CallStarted

client = Client(
    os.environ.get("ANGERLINE_URL", "http://127.0.0.1:8000"), os.environ.get("ANGERLINE_KEY")
)


async def play(call_id: str, prompt: str) -> None:
    """Put your platform's playback here. Naming the prompt shows which ones anger callers."""
    with suppress(ServiceError):  # the caller may have hung up, and the dialogue must not stop
        await client.set_prompt(call_id, prompt)


async def transfer_to_agent(call_id: str) -> None:
    """Put your platform's transfer here. `call_id` is the platform's own id for the call."""
    print(f"transferring {call_id} to an agent", flush=True)


async def main() -> None:
    handed_off: set[str] = set()  # a call can calm down and escalate again

    async def hand_off(call_id: str) -> None:
        if call_id not in handed_off:
            handed_off.add(call_id)
            await transfer_to_agent(call_id)

    async def catch_up() -> None:
        calls = (await client.list_calls(limit=5000)).calls
        handed_off.intersection_update(call.call_id for call in calls if not call.is_over)
        for call in calls:
            if call.status == "active" and call.escalated:
                await hand_off(call.call_id)

    async with client.subscribe(types=["call.started", "call.escalated", "call.ended"]) as events:
        await catch_up()
        print("waiting for angry callers", flush=True)
        async for event in events:
            match event:
                case CallStarted(resumed=False):
                    handed_off.discard(event.call_id)
                    await play(event.call_id, "main_menu")
                case CallEscalated(at_hangup=False) | CallStarted(escalated=True):
                    await hand_off(event.call_id)
                case CallEnded() if event.reason not in INTERRUPTIONS:
                    handed_off.discard(event.call_id)
                case EventsMissed():
                    await catch_up()


if __name__ == "__main__":
    asyncio.run(main())
