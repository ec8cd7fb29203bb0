"""A webhook receiver on loopback, for drills and tests alike."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

SECRET = "a-secret-for-webhooks"


class Request(NamedTuple):
    headers: Message
    body: bytes
    event: dict[str, Any]
    status: int
    at: float  # by the wall clock, as an event's time is


class Receiver(ThreadingHTTPServer):
    """Answers with `statuses` in turn, and then with what `answer` gives for the event."""

    request_queue_size = 256

    def __init__(self, statuses: Iterable[int]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/a-secret-path"
        self.statuses = list(statuses)
        self.answer: Callable[[dict[str, Any]], int] = lambda event: 204
        self.retry_after = ""
        self.requests: list[Request] = []

    @property
    def settings(self) -> dict[str, str]:
        return {"webhook_urls": self.url, "webhook_secret": SECRET}

    @property
    def accepted(self) -> list[Request]:
        return [request for request in self.requests if request.status < 300]

    def events(self, call_id: str) -> list[dict[str, Any]]:
        """Of every attempt, whatever it was answered."""
        return [each.event for each in self.requests if each.event["call_id"] == call_id]


class _Handler(BaseHTTPRequestHandler):
    server: Receiver
    protocol_version = "HTTP/1.1"

    def handle(self) -> None:
        with suppress(ConnectionError):  # a sender may be killed
            super().handle()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event, at, server = json.loads(body), time.time(), self.server
        status = server.statuses.pop(0) if server.statuses else server.answer(event)
        server.requests.append(Request(self.headers, body, event, status, at))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        if server.retry_after:
            self.send_header("Retry-After", server.retry_after)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def receiving(statuses: Iterable[int] = ()) -> Iterator[Receiver]:
    with Receiver(statuses) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.02,)).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
