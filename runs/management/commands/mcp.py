import asyncio
import signal
import threading
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.management.base import CommandError

from designer.operations.plain_command import PlainCommand

if TYPE_CHECKING:
    from runs.mcp.caller import Caller


class Command(PlainCommand):
    help = "Offer the first user's agents to an MCP client, on standard input and output."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--folder", type=Path, metavar="DIR", help="Let calls name files under this folder by path")

    def handle(self, *args: Any, folder: Path | None, **options: Any) -> None:
        from designer.operations.setup import prepare
        from runs.engine.gate import STOPPED
        from runs.engine.shutdown import wind_down
        from runs.engine.sweeper import recover_runs
        from runs.mcp.caller import Caller

        if folder and not (folder := folder.expanduser().resolve()).is_dir():
            raise CommandError(f"There is no folder {folder}.", returncode=2)
        caller = Caller(prepare(), settings.PUBLIC_URL, on_worker=False, folder=folder)
        recover_runs()  # so that a run whose process was killed shows as stopped, not as running
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(caller))
        # A client sends this soon after it has left, while replies that are paid for may be on their way.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        wind_down(STOPPED, threading.Event())


async def _serve(caller: "Caller") -> None:
    from mcp.server.stdio import stdio_server

    from runs.mcp.server import server_for

    server = server_for(caller)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
