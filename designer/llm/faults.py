"""Classifies the failure of one attempt by what can be done about it."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from designer.encryption import scrub
from designer.llm.target import Target

Kind = Literal[
    "fatal",  # nothing will work until a setting changes
    "refused",  # the request's format was rejected: another dialect may work
    "cap_too_small",  # thinking used it up
    "cap_too_large",  # for the model, or for what the prompt leaves of its context
    "no_route",  # nothing is served at this path
    "too_long",
    "filtered",
    "rate_limit",
    "unreachable",  # no connection was made
    "outage",  # a dropped connection, or a gateway with nothing behind it
    "stall",
    "error",
]

LONGEST_WAIT = 600
_NO_QUOTA = re.compile(
    r"insufficient_quota|billing_(hard_limit|not_active)|credit balance|insufficient (credits|balance)"
    r"|usage limits|spend limit|limit: 0\b"
)
_DAILY = re.compile(r"PerDay|per.day")
_BAD_KEY = re.compile(r"api[ _]key (not valid|expired)|api_key_invalid|invalid[ _]api[ _]key|valid api key", re.I)
NO_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|not a valid model|(invalid|unknown) model|No endpoints found for"
    r"|model\b.{0,120}(not found|does not exist)|not_found_error.*model"
    r"|model\b.{0,120}(has been (deprecated|decommissioned|retired)|no longer (available|supported))",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|request.too.large|string_above_max_length"
    r"|token count.{0,40}exceeds|maximum model length|too many tokens",
    re.I,
)
_CAP_TOO_LARGE = re.compile(
    r"max_(completion_)?tokens'? is too large|requested [1-9]\d* output tokens|\d+ in the (completion|output)\)"
    r"|max_tokens: \d+ > \d+|input length and .?max_tokens.? exceed"
    r"|max_(completion_)?tokens\b.{0,40}(must|should) be (less than|at most|between|<=|\[)|valid range of max_tokens"
)
_CAP_TOO_SMALL = "Could not finish the message because max_tokens"
_OVER_CREDIT = re.compile(r"requested up to (?P<asked>\d+) tokens, but can only afford (?P<most>\d+)")
_OVER_RATE = re.compile(r"Limit (?P<most>\d+), Requested (?P<asked>\d+)")
_FILTERED = re.compile(
    r"content.(filter|policy|management)|ResponsibleAI|moderation|guardrail|flagged|PROHIBITED_CONTENT", re.I
)
_DURATION = r"(\d+(?:\.\d+)?) ?(ms|s|m|h)"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600}
_WAIT_IN_TEXT = re.compile(rf"(?:try again in|retry in|retry after|retrydelay\W+) ?((?:{_DURATION})+)")


class Fault(Exception):
    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        said: str = "",
        wait: float | None = None,
        excess: int | None = None,
        lost: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.said = said  # the endpoint's own words
        self.wait = wait
        self.lost = lost  # the request was sent, but no complete reply arrived
        self.excess = excess  # the request would have been accepted with this many fewer tokens


def from_response(target: Target, status: int, headers: Mapping[str, str], body: str) -> Fault:
    body = scrub(body[:100_000], target.key)
    is_page = body.lstrip().startswith("<")
    said = "" if is_page else _words(body)
    quoted = f" It said: {said[:400]}" if said else ""
    place, name = target.model.endpoint, target.model.name
    wait = _told_wait(headers, body)

    over = _OVER_CREDIT.search(body) or _OVER_RATE.search(body)
    excess = int(over["asked"]) - int(over["most"]) if over else None

    def fault(kind: Kind, message: str) -> Fault:
        return Fault(kind, message + quoted, said=said, wait=wait, excess=excess)

    if status in (502, 503, 504, 529) or 520 <= status <= 524:
        return fault("outage", f"{place} is unavailable (HTTP {status}).")
    # Gemini reports a per-minute limit in OpenAI's words for an empty account, but then also gives a retry delay.
    unpaid = wait is None and (status == 402 or "exceeded your current quota" in body)
    if unpaid or (status in (400, 403, 429) and _NO_QUOTA.search(body)):
        return fault("fatal", f"The account at {place} has no quota left. Add credit, or choose another model.")
    # A daily quota that refills steadily gives a short retry delay. Gemini gives one too, but resets only at midnight.
    if status == 429 and _DAILY.search(body) and (wait is None or "PerDay" in body):
        return fault("fatal", f"The account at {place} has no quota left for today. Resume tomorrow, or raise it.")
    if status == 413 or (status == 429 and "request too large" in body.lower()):
        return fault("too_long", f"The request is larger than {place} accepts.")
    if status in (402, 429):
        if wait and wait > LONGEST_WAIT:
            return fault("fatal", f"{place} takes no more requests for {wait / 60:.0f} minutes. Resume after that.")
        return fault("rate_limit", "The provider’s rate limit was reached.")
    if status == 400 and _CAP_TOO_SMALL in body:
        return fault("cap_too_small", f"{name} ran out of room for its reply.")
    if status == 400 and _CAP_TOO_LARGE.search(body):
        return fault("cap_too_large", f"The request and its reply are too long for {name}.")
    if status != 401 and status >= 400 and not is_page and _TOO_LONG.search(body):
        return fault("too_long", f"The request is too long for {name}.")
    if status >= 500 or status in (408, 409):
        return fault("error", f"{place} had an error (HTTP {status}).")
    if status in (400, 403, 422) and not is_page and _FILTERED.search(body):
        return fault("filtered", "The provider’s content filter refused it.")
    no_model = not is_page and NO_MODEL.search(body)
    if status == 401 or (not is_page and not no_model and (status == 403 or _BAD_KEY.search(body))):
        problem = "refused the API key" if target.key else "needs an API key"
        return fault("fatal", f"{place} {problem}. Check the key {target.where('OPENAI_API_KEY')}.")
    if no_model:
        where = target.where("BRANCHLINE_MODEL")
        return fault(
            "fatal",
            f"{place} has no model “{name}”: the name is wrong, or the provider has retired it. Choose another in "
            f"the step or {where}, then resume or run again. The Settings page lists those on offer.",
        )
    if not is_page and (status in (400, 422) or "No endpoints found that" in body):
        return fault("refused", f"{place} refused the request.")
    what = "a web page" if is_page else f"HTTP {status}" if status >= 300 else "something else"
    return fault(
        "no_route" if status in (404, 405) else "fatal",
        f"{place} answered with {what}, not a model’s reply. "
        f"Check the address {target.where('OPENAI_BASE_URL')}: it usually ends in /v1.",
    )


def from_error_value(target: Target, error: Any) -> Fault:
    """An error that came with status 200, as gateways send once they have begun to answer."""
    code = error.get("code") if isinstance(error, dict) else None
    body = json.dumps({"error": error})
    if str(code).isdecimal() and 400 <= int(str(code)) < 600:
        return from_response(target, int(str(code)), {}, body)
    named = from_response(target, 400, {}, body)
    return from_response(target, 500, {}, body) if named.kind == "refused" else named


def _words(body: str) -> str:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return " ".join(body.split())
    while isinstance(value, list) and value:  # Gemini wraps its error in a list
        value = value[0]
    if isinstance(value, dict):
        value = value.get("error") or value
    if isinstance(value, dict):
        words = str(value.get("message") or value.get("detail") or body)
        if isinstance(metadata := value.get("metadata"), dict) and metadata.get("raw"):
            words += f": {metadata['raw']}"  # OpenRouter passes on its provider's error here
        value = f"{words} ({value['param']})" if value.get("param") else words
    return " ".join(str(value).split())


def _told_wait(headers: Mapping[str, str], body: str) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", written := headers.get(header, "")):
            return float(written) * unit
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        found = _WAIT_IN_TEXT.search(body.lower())
        return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION, found[1])) if found else None
