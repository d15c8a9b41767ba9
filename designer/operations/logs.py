"""The log: plain lines for a terminal, or one JSON object a line for a collector."""

import logging
import re
import time
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin
from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter

logger = logging.getLogger(__name__)

_LEVELS = ("debug", "info", "warning", "error")
_SECRET_PATH = re.compile(r"(/sign-in/|/join/\d+/|/hooks/|blh_)[\w-]+")


def logging_config(kind: str, level: str) -> dict[str, Any]:
    """Django's own configuration prints nothing once DEBUG is off, not even a crash."""
    if kind not in ("", "text", "json"):
        raise SystemExit(f"BRANCHLINE_LOG_FORMAT must be text or json, not “{kind}”.")
    if level.lower() not in ("", *_LEVELS):
        raise SystemExit(f"BRANCHLINE_LOG_LEVEL must be one of {', '.join(_LEVELS)}, not “{level}”.")
    ours = {"level": level.upper() or ("INFO" if kind == "json" else "WARNING")}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": JsonLine if kind == "json" else TextLine}},
        "filters": {"not_health": {"()": "django.utils.log.CallbackFilter", "callback": _is_not_a_health_check}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["not_health"]}},
        # Libraries stay at warnings whatever the level: their details hold prompts and keys.
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"django": {"handlers": [], "level": "ERROR"}, "designer": ours, "runs": ours, "evaluations": ours},
    }


def _is_not_a_health_check(record: Any) -> bool:
    """While the worker starts, each probe would be logged as an error."""
    return getattr(record, "status_code", None) != 503 or record.request.path != "/healthz"


def _without_links(line: str) -> str:
    return _SECRET_PATH.sub(r"\1***", line)


class TextLine(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return _without_links(super().format(record))


class JsonLine(JsonFormatter):
    """Whatever a call passes as `extra` becomes a field."""

    def __init__(self) -> None:
        super().__init__(
            ["asctime", "levelname", "name", "process", "message"],
            rename_fields={"asctime": "at", "levelname": "level", "name": "logger", "exc_info": "traceback"},
            reserved_attrs=[*RESERVED_ATTRS, "request", "color_message"],
            json_default=str,
        )

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")

    def serialize_log_record(self, log_data: dict[str, Any]) -> str:
        return _without_links(super().serialize_log_record(log_data | {"level": log_data["level"].lower()}))


class RequestLogMiddleware(MiddlewareMixin):
    """One line a request, without its query, which can hold what people searched for."""

    def __init__(self, get_response: Any) -> None:
        if not logger.isEnabledFor(logging.INFO):
            raise MiddlewareNotUsed
        super().__init__(get_response)

    def process_request(self, request: HttpRequest) -> None:
        request.META["branchline.started"] = time.monotonic()

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if request.path != "/healthz":
            facts = {
                "method": request.method,
                "path": request.get_full_path().partition("?")[0],  # escaped, so that it stays on one line
                "status": response.status_code,
                "ms": round((time.monotonic() - request.META["branchline.started"]) * 1000),
                "user": getattr(getattr(request, "user", None), "username", None) or None,
                "address": request.META.get("REMOTE_ADDR"),
            }
            logger.info("%(method)s %(path)s %(status)s in %(ms)s ms", facts, extra=facts)
        return response
