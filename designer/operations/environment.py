"""Reading the settings that an operator gives, and refusing a wrong one at the start."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_MAIL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


class MailServer(NamedTuple):
    scheme: str = "smtp"
    host: str = ""
    port: int = 25
    user: str = ""
    password: str = ""


def mail_server(url: str) -> MailServer:
    """The address is never printed, since it may hold a password."""
    if not url:
        return MailServer()
    try:
        parts = urlsplit(url)
        if parts.scheme in _MAIL_PORTS and parts.hostname:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            return MailServer(parts.scheme, parts.hostname, parts.port or _MAIL_PORTS[parts.scheme], user, password)
    except ValueError:
        pass
    raise SystemExit("BRANCHLINE_EMAIL_URL must be like smtp+starttls://USER:PASSWORD@HOST:587, smtps://… or smtp://….")


def public_address(written: str) -> str:
    address = written.strip().rstrip("/").lower()
    if address and not re.fullmatch(r"https?://[^/?#@\s]+", address):
        raise SystemExit(f"BRANCHLINE_PUBLIC_URL must be like https://agents.example.com, not “{written}”.")
    return address


def quiet_seconds(written: str) -> int:
    if written and not (written.isdecimal() and 1 <= int(written) <= 86_400):
        raise SystemExit(f"BRANCHLINE_WATCH_QUIET_SECONDS must be a number from 1 to 86400, not “{written}”.")
    return int(written or 5)


def days_to_keep(written: str) -> int | None:
    if written and not (written.isdecimal() and 1 <= int(written) <= 36_500):
        raise SystemExit(f"BRANCHLINE_KEEP_RUNS_DAYS must be a number of days from 1 to 36500, not “{written}”.")
    return int(written) if written else None
