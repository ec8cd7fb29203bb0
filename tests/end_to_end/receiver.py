"""A webhook receiver on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "a-secret-for-webhooks"


class Receiver(ThreadingHTTPServer):
    """Answers with `statuses` in turn, and then with 204."""

    def __init__(self, statuses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/a-secret-path"
        self.statuses = list(statuses)
        self.requests = []

    def events(self, call_id):
        events = (json.loads(body) for _, body in self.requests)
        return [event for event in events if event["call_id"] == call_id]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.headers, body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(statuses=()):
    with Receiver(statuses) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.02,)).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
