"""The web server's socket, and uvicorn on it."""

import errno
import os
import signal
import socket
import threading
from collections.abc import Callable
from types import FrameType

import uvicorn
from django.conf import settings

from designer.errors import UserError
from runs.engine.shutdown import Signals
from runs.serving.warm_up import warm_up

DEFAULT_PORTS = range(8000, 8100)
EVERY_ADDRESS = ("0.0.0.0", "::")


def listen(host: str, port: int | None) -> socket.socket:
    """Take the port that was named, or else the first free one from 8000."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in DEFAULT_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family, backlog=2048)
            # asyncio sets this only on sockets that it made. Without it, a reply's last piece waits 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
        except OverflowError:
            raise UserError(f"There is no port {candidate}. Choose one from 1 to 65535.") from None
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                reason = str(error.strerror).partition(" (while")[0]
                raise UserError(f"Can't listen on {host}:{candidate}: {reason}. Check --host and --port.") from None
    if port is None:
        raise UserError(f"Ports {DEFAULT_PORTS[0]} to {DEFAULT_PORTS[-1]} are all in use. Name another with --port.")
    raise UserError(f"Port {port} is in use, perhaps by another Branchline. Stop that, or name another with --port.")


class Server(uvicorn.Server):
    def __init__(self, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            "designer.project.asgi:application",
            lifespan="off",
            log_config=None,
            access_log=False,  # it would record the sign-in link
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self.on_ready, self.signals = on_ready, Signals()

    def run_until_ended(self, listener: socket.socket) -> None:
        """A signal is only noted in `signals`: the pages stay up while the worker waits for its last replies."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        self.run([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.on_ready()
        warm_up(settings.ROOT_URLCONF)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.signals.received()

    def end(self) -> None:
        self.should_exit = True
        # A view that is busy in a thread would otherwise hold the process open.
        deadline = threading.Timer(4, os._exit, [0])
        deadline.daemon = True
        deadline.start()
