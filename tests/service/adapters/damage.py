"""Seeded ways of spoiling a good stream of messages."""

import json

ODD_VALUES = [
    *(None, True, 0, -1, 2**63, 1e308, 0.5, "", "x", "-5", "inf", "nan", "9" * 5000, "\0\n\u202e"),
    *([], [[]], [None], [{}], {}, {"": {}}, "media", "start", "open", "PT9999999H", "slin0"),
]


def damaged(messages, random):
    """A copy with one to three messages malformed, truncated, moved, doubled or dropped."""
    messages = list(messages)
    for _ in range(random.randint(1, 3)):
        # The first few messages hold most of what can go wrong.
        at = random.randrange(random.choice([min(2, len(messages)), len(messages)]))
        message = messages.pop(at)
        match random.randrange(9):
            case 0:
                messages.insert(at, message[: random.randrange(len(message) + 1)])
            case 1:
                messages.insert(random.randrange(len(messages) + 1), message)
            case 2:
                messages[at:at] = [message, message]
            case 3:
                messages.insert(at, random.randbytes(random.randrange(40)))
            case 4 if messages:
                pass
            case _:
                messages.insert(at, _with_odd_value(message, random))
    return messages


def _with_odd_value(message, random):
    if isinstance(message, bytes):
        return random.randbytes(2) + message[random.randrange(4) :]
    try:
        fields = json.loads(message)
    except ValueError:
        return message
    if places := list(_places(fields)):
        container, key = random.choice(places)
        container[key] = random.choice(ODD_VALUES)
    return json.dumps(fields)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
