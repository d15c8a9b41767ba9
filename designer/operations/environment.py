"""Reading the settings that an operator gives, and refusing a wrong one at the start."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_MAIL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


class MailServer(NamedTuple):
    scheme: str = "smtp"
    host: str = ""
    port: int = 25
    user: str = ""
    password: str = ""


@dataclass(frozen=True)
class SingleSignOn:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    domains: frozenset[str]
    only: bool
    session_hours: int

    def allows(self, address: str) -> bool:
        return not self.domains.isdisjoint({"*", address.rpartition("@")[2].lower()})

    @property
    def backends(self) -> list[str]:
        by_password = [] if self.only else ["django.contrib.auth.backends.ModelBackend"]
        return [*by_password, "designer.accounts.backends.ProviderBackend"]


def single_sign_on(environment: Mapping[str, str]) -> SingleSignOn | None:
    needed = (
        "BRANCHLINE_OIDC_ISSUER",
        "BRANCHLINE_OIDC_CLIENT_ID",
        "BRANCHLINE_OIDC_CLIENT_SECRET",
        "BRANCHLINE_OIDC_DOMAINS",
    )
    issuer, client_id, secret, listed = values = [environment.get(name, "").strip() for name in needed]
    only = environment.get("BRANCHLINE_OIDC_ONLY", "").strip()
    hours = environment.get("BRANCHLINE_OIDC_SESSION_HOURS", "").strip() or "12"
    if only not in ("", "0", "1"):
        raise SystemExit(f"BRANCHLINE_OIDC_ONLY must be 1 or 0, not “{only}”.")
    if not any(values) and only != "1":
        return None
    if missing := [name for name, value in zip(needed, values, strict=True) if not value]:
        raise SystemExit(f"Single sign-on is half set up: {' and '.join(missing)} must be set too.")
    if not re.fullmatch(r"(https://[^/?#@\s]+|http://(localhost|127\.0\.0\.1|\[::1])(:\d+)?)(/[^?#\s]*)?", issuer):
        raise SystemExit("BRANCHLINE_OIDC_ISSUER must be like https://login.example.com. Only loopback may use http.")
    domains = frozenset(each.removeprefix("@") for each in listed.lower().replace(",", " ").split())
    if not domains or not all(re.fullmatch(r"\*|[a-z0-9-]+(\.[a-z0-9-]+)*", each) for each in domains):
        raise SystemExit(f"BRANCHLINE_OIDC_DOMAINS must be like example.com,example.org or *, not “{listed}”.")
    session_hours = _number("BRANCHLINE_OIDC_SESSION_HOURS", hours, 2_160)
    issuer = issuer.removesuffix("/.well-known/openid-configuration").rstrip("/")
    return SingleSignOn(issuer, client_id, secret, domains, only == "1", session_hours)


def mail_server(url: str) -> MailServer:
    """The address is never printed, since it may hold a password."""
    if not url:
        return MailServer()
    try:
        parts = urlsplit(url)
        # An unencoded / ? or # in the password would make the user's name the host.
        if parts.scheme in _MAIL_PORTS and parts.hostname and "@" not in parts.path + parts.query + parts.fragment:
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
    return _number("BRANCHLINE_WATCH_QUIET_SECONDS", written or "5", 86_400)


def days_to_keep(written: str) -> int | None:
    return _number("BRANCHLINE_KEEP_RUNS_DAYS", written, 36_500, "a number of days") if written else None


def _number(variable: str, written: str, most: int, noun: str = "a number") -> int:
    if not (written.isdecimal() and 1 <= int(written) <= most):
        raise SystemExit(f"{variable} must be {noun} from 1 to {most}, not “{written}”.")
    return int(written)


def traces_url(environment: Mapping[str, str]) -> str:
    """The OpenTelemetry collector, if traces are on. Other programs read these variables too, so none is refused."""
    is_disabled = environment.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if is_disabled or "otlp" not in (environment.get("OTEL_TRACES_EXPORTER") or "otlp").lower():
        return ""
    return environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or environment.get("OTEL_EXPORTER_OTLP_ENDPOINT", "")


def traces_have_content(environment: Mapping[str, str]) -> bool:
    written = environment.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
    return written.strip().lower() in ("true", "span_only", "span_and_event")
