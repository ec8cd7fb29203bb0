"""Starting and stopping the service."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

import uvicorn

from angerline.detector import Detector
from angerline.errors import InputError
from angerline.service.http.app import create_app
from angerline.service.http.uploads import Uploads
from angerline.service.monitoring.logs import configure_logging
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from angerline.service.supervisor import supervise
from angerline.service.transport.audiosocket_listener import AudioSocketProtocol
from angerline.service.transport.http import HttpProtocol
from angerline.service.transport.websocket import Upgrade
from angerline.service.transport.websocket_routes import WebSocketRoutes
from angerline.service.worker import CLOSING_S, Worker, until

logger = logging.getLogger(__name__)

BACKLOG = 4096
# How long another thread may hold the interpreter while packets wait. Python's default is 5 ms.
SWITCH_INTERVAL_S = 0.0005


def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT, then drain."""
    configure_logging(settings.log_level)
    _raise_open_file_limit()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    web = _listen(settings.host, settings.port, settings.workers)
    audiosocket = []
    if settings.audiosocket_port:
        audiosocket = _listen(settings.audiosocket_host, settings.audiosocket_port, len(web))

    logger.info("loading the model; the first start also compiles its kernels")
    detector = Detector(
        settings.model,
        base_rate=settings.base_rate,
        false_alarm_rate=settings.false_alarm_rate,
        escalate_at=settings.escalate_at,
    )
    stats = Stats(settings.workers)
    servers = partial(_Server, settings, detector, stats)

    def run_worker(index: int) -> None:
        stats.take_row(index)
        own = [web[index], *audiosocket[index : index + 1]]
        for listener in {*web, *audiosocket} - {*own}:
            listener.close()
        servers(own[1:]).run(own[:1])

    host, port = web[0].getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    logger.info("listening", extra={"url": url, "model": detector.model.id})
    if settings.workers == 1:
        run_worker(0)
    else:
        servers([])  # a bad setting fails here, once, and not in each worker
        supervise(run_worker, settings.workers, [*web, *audiosocket])


class _Server(uvicorn.Server):
    def __init__(
        self,
        settings: Settings,
        detector: Detector,
        stats: Stats,
        audiosocket_listeners: Sequence[socket.socket],
    ) -> None:
        self._worker = Worker(settings, detector, stats)
        self._routes = WebSocketRoutes(self._worker)
        self._audiosocket_listeners = audiosocket_listeners
        self._supervisor = os.getppid() if settings.workers > 1 else None
        self._in_a_hurry = False
        upgrade: Any = partial(Upgrade, self._routes, settings.max_message_bytes)
        app = create_app(self._worker)
        self._uploads: Uploads = app.state.uploads
        config = uvicorn.Config(
            app,
            http=HttpProtocol,
            ws=upgrade,
            lifespan="off",
            log_config=None,
            access_log=False,  # a path may hold a key
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_graceful_shutdown=CLOSING_S,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._worker.start()
        await super().startup(sockets)
        for listener in self._audiosocket_listeners:
            server = await asyncio.get_running_loop().create_server(
                partial(AudioSocketProtocol, self._worker), sock=listener, backlog=BACKLOG
            )
            self.servers.append(server)
        # Left to the collector, the libraries' objects would make each full pass a long pause.
        gc.freeze()

    async def on_tick(self, counter: int) -> bool:
        orphaned = self._supervisor not in (None, os.getppid())
        return await super().on_tick(counter) or orphaned

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl+C cuts the wait for calls short. Their events are still delivered."""
        self._in_a_hurry |= self.should_exit and sig == signal.SIGINT
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The port stays open meanwhile, so that /ready can say why calls are refused.
        await asyncio.gather(
            self._worker.drain(lambda: self._in_a_hurry),
            self._uploads.drain(self._worker.settings.drain_s, lambda: self._in_a_hurry),
        )
        await until(lambda: not self._routes.open_sockets, 1)
        await super().shutdown(sockets)


def _listen(host: str, port: int, count: int) -> list[socket.socket]:
    """A socket for each worker, over which Linux spreads the connections evenly."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    bind = partial(socket.create_server, family=family, backlog=BACKLOG)
    try:
        first = bind((host, port))  # never shared, so that a port in use is noticed
        if count == 1:
            return [first]
        with first:
            address = first.getsockname()
        return [bind(address, reuse_port=True) for _ in range(count)]
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None


def _raise_open_file_limit() -> None:
    """Each call is a socket, and the usual limit of 1,024 is less than one worker carries."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65536 if ceiling == resource.RLIM_INFINITY else ceiling
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
