"""What a call can be selected by. Each such fact is a tag: a hash of 64 bits.

A call's row holds all of its tags, packed, so a report filters with no join. The `tags` table
indexes them, so a page of calls finds even a rare one at once. Being hashes, they have one size
whatever a platform sends. How they are made is part of the stored format.
"""

import hashlib
import json
import struct
from collections.abc import Collection, Mapping
from functools import lru_cache


@lru_cache(maxsize=1024)  # most are prompts and platforms, which recur
def tag(*fact: str) -> int:
    digest = hashlib.blake2b(json.dumps(fact).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


ESCALATED = tag("escalated")
ANGRY = tag("angry")


def of_id(call_id: str) -> int:
    return tag("id", call_id)


def of_platform(name: str) -> int:
    return tag("platform", name)


def of_parameter(name: str, value: str) -> int:
    return tag("parameter", name, value)


def of_text(text: str) -> int:
    """A call's id, or the value of any of its parameters, as someone may type it."""
    return tag("text", text.strip().casefold())


def of_prompt(name: str, angry: bool = False) -> int:
    return tag("angry at" if angry else "prompt", name)


def erasable(call_id: str, parameters: Mapping[str, str]) -> set[int]:
    """The tags that an erasure may name. They need no index, since `of_text` narrows them down."""
    return {of_id(call_id), *(of_parameter(*pair) for pair in parameters.items())}


def pack(tags: Collection[int]) -> bytes:
    return struct.pack(f">{len(tags)}q", *sorted(tags))


def unpack(packed: bytes) -> set[int]:
    return set(struct.unpack(f">{len(packed) // 8}q", packed))
