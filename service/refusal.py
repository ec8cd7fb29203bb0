"""Saying no, in the same form over HTTP and WebSocket."""

from typing import Literal

from pydantic import BaseModel


class ErrorMessage(BaseModel):
    """The body of a refused request, and the last message on a socket that we close."""

    type: Literal["error"] = "error"
    message: str


class Refusal(Exception):
    """A request, or a WebSocket handshake, that gets an HTTP error."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status
        self.body = ErrorMessage(message=cause).model_dump_json()
        self.headers = {"Content-Type": "application/json"}
        if status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"
        if status == 503:
            self.headers["Retry-After"] = "1"
