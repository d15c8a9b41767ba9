import threading
import webbrowser
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.urls import reverse

from designer.accounts.identities import identities
from designer.accounts.sign_in import link_path
from designer.errors import UserError
from designer.operations.plain_command import PlainCommand
from designer.operations.setup import install_examples, prepare
from runs.engine.sweeper import start_sweeper
from runs.serving.supervisor import supervised_worker
from runs.serving.web import EVERY_ADDRESS, Server, listen


class Command(PlainCommand):
    help = "Start the web app with its worker, and print a sign-in link."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (default: this machine only)")
        parser.add_argument("--port", type=int, help="The port (default: the first free one from 8000)")
        parser.add_argument("--no-browser", action="store_true", help="Don't open the link in a browser")

    def handle(self, *args: Any, host: str, port: int | None, no_browser: bool, **options: Any) -> None:
        try:
            listener = listen(host, port)
        except UserError as error:
            raise CommandError(error, returncode=2) from None
        name = "127.0.0.1" if host == "0.0.0.0" else "[::1]" if host == "::" else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append("*" if host in EVERY_ADDRESS and not settings.PUBLIC_URL else name)
        address = settings.PUBLIC_URL or f"http://{name}:{listener.getsockname()[1]}"

        install_examples(prepare())
        start_sweeper()
        link = address + (link_path() if settings.PASSWORDS else "/")
        advice = self.single_sign_on_advice(address) if settings.OIDC else []
        server = Server(lambda: self.announce(link, advice, open_browser=not no_browser))
        with supervised_worker(server.signals, on_gone=server.end):
            server.run_until_ended(listener)

    def single_sign_on_advice(self, address: str) -> list[str]:
        advice = [f"Single sign-on is on. Its redirect address is {address}{reverse('sso-callback')}"]
        if not (settings.PASSWORDS or identities().filter(user__is_staff=True, user__is_active=True).exists()):
            advice.append("No admin can sign in yet. Name one with: branchline admin ADDRESS")
        return advice

    def announce(self, link: str, advice: list[str], *, open_browser: bool) -> None:
        self.stdout.write(f"Branchline is running. Sign in with this link:\n\n  {link}\n\n")
        for line in advice:
            self.stdout.write(line)
        self.stdout.write(f"Its data is in {settings.HOME}. Ctrl-C stops it.")
        self.stdout.flush()
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
