"""A model together with how to reach it. Only this package looks past `model`, `is_local` and `can_search`."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_address
from urllib.parse import urlsplit

from designer.errors import UserError
from designer.llm.presets import PRESETS, Preset
from designer.llm.types import Model

ENVIRONMENT = "env"
LOCAL = "local"


@dataclass(frozen=True)
class Limits:
    """Set by the user. Without them, the pace is learnt from the endpoint."""

    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None
    requests_at_once: int | None = None


@dataclass(frozen=True)
class Target:
    model: Model
    base_url: str = field(default="", repr=False)  # may carry a key in its query
    key: str = field(default="", repr=False)
    preset: Preset = field(default=PRESETS["other"], repr=False)
    limits: Limits = Limits()
    unlisted_model: Model | None = field(default=None, repr=False, compare=False)  # sized without the price list

    @property
    def is_local(self) -> bool:
        return self.model.connection == LOCAL

    @property
    def can_search(self) -> bool:
        return bool(searxng_url()) or self.preset.has_responses

    @cached_property
    def is_nearby(self) -> bool:
        """On this machine or its network, where a server may be slow and no proxy is wanted."""
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ip_address(host).is_private
        except ValueError:
            return "." not in host or host.endswith((".local", ".internal", ".localhost"))

    def where(self, variable: str) -> str:
        """Where the user can change one of this connection's settings, as the end of an error message."""
        if self.model.connection in (ENVIRONMENT, LOCAL):
            return f"in {variable}"
        return f"under “{self.model.connection}” on the Settings page"


def searxng_url() -> str:
    return os.environ.get("BRANCHLINE_SEARCH_URL", "").strip()


def number_from_environment(variable: str) -> int | None:
    written = os.environ.get(variable, "").strip()
    if written and not (written.isdecimal() and int(written) > 0):
        raise UserError(f"{variable} must be a whole number above zero, not “{written}”.")
    return int(written) if written else None
