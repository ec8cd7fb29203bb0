"""A call's turns in four bytes each: the number of the prompt, and what happened there.

The prompts report joins the tallies of the calls that pass its filters, and counts the codes with
numpy. That takes a fraction of the time of grouping turns in SQL. Unlike a table of running totals,
it works with any filter and time zone, and a deleted call leaves nothing behind in it.

Place 0 is the end of the call, and place N is turn N. A turn that was never written is 0.
"""

import struct

SCORED, SKIPPED, ANGRY, ESCALATED, CALMED, ENDED = (1 << bit for bit in range(6))
FLAG_BITS = 6
NO_PROMPT = 0
DTYPE = ">u4"


def code(prompt_number: int, flags: int) -> int:
    return prompt_number << FLAG_BITS | flags


def count(codes: list[int], flag: int) -> int:
    return sum(1 for each in codes if each & flag)


def pack(codes: list[int]) -> bytes:
    return struct.pack(f">{len(codes)}I", *codes)


def unpack(packed: bytes) -> list[int]:
    return list(struct.unpack(f">{len(packed) // 4}I", packed))
