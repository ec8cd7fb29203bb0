"""The native route as anyone would write it: FastAPI on uvicorn's own WebSockets, with uvloop."""

import gc
import multiprocessing
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI, WebSocket

from load_tests.traffic.scripts import Listener

NewCall = Callable[[str], Listener]


def _serve(new_call: NewCall, listener: socket.socket) -> None:
    app = FastAPI()

    @app.websocket("/v1/calls/{call_id}/audio")
    async def audio(websocket: WebSocket, call_id: str) -> None:
        await websocket.accept()
        call = new_call(call_id)
        await websocket.send_text(call.started.to_json())
        while packet := (await websocket.receive()).get("bytes"):
            for event in call.feed(packet):
                await websocket.send_text(event.to_json())
        for event in call.end():
            await websocket.send_text(event.to_json())
        await websocket.close()

    gc.freeze()  # as our service does
    uvicorn.Server(uvicorn.Config(app, loop="uvloop", log_level="critical")).run([listener])


@contextmanager
def running_stock_server(new_call: NewCall) -> Iterator[tuple[str, int]]:
    """Its address and process id. It is forked, so whatever `new_call` needs is already loaded."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(new_call, listener), daemon=True
        )
        process.start()
        try:
            assert process.pid
            yield f"ws://127.0.0.1:{listener.getsockname()[1]}", process.pid
        finally:
            process.kill()
            process.join()
