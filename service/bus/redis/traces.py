"""Which of the stream's entries tell of calls that are to be erased."""

import orjson
from pydantic import TypeAdapter

from angerline.call_state import CallState
from angerline.service.bus.entries import Entry, Erasure
from angerline.service.bus.redis.kinds import BEAT, CHANGE, ERASE

ERASURE = TypeAdapter(Erasure)


class Traces:
    """Give it the entries in order. Redis may hold calls that no worker's log still has."""

    def __init__(self, erasure: Erasure, keys: set[str], with_request: bool) -> None:
        self._erasure, self._keys, self._with_request = erasure, set(keys), with_request
        self._call_ids = {erasure.call_id}

    def has(self, entry: Entry) -> bool:
        if entry.type == BEAT:
            calls = orjson.loads(entry.body).get("calls", ())
            return any(Entry(*fields).key in self._keys for fields in calls)
        if entry.type == ERASE:
            return self._with_request and ERASURE.validate_json(entry.body) == self._erasure
        if entry.type == CHANGE:
            return entry.call_id in self._call_ids
        if entry.state and (entry.key in self._keys or self._covers(entry)):
            self._keys.add(entry.key)
            self._call_ids.add(entry.call_id)
            return True
        return False

    def _covers(self, entry: Entry) -> bool:
        state, erasure = CallState.model_validate_json(entry.state), self._erasure
        return state.started_at < erasure.time and erasure.covers(state.call_id, state.parameters)
