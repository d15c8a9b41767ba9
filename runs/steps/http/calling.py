"""Making a step's request, and judging what may be done about each way that it can end."""

from dataclasses import replace
from typing import Any

import httpx2

from designer.definition import requests
from designer.definition.references import Reference, sole_reference, split
from designer.definition.steps.http import Http
from designer.definition.values import FileRef, TableRef, Value, files_in, public
from designer.limits import REQUEST_BYTES
from designer.outside.http import Answer, Call, CallFailed, fetch, web_address
from designer.outside.pacing import Pace
from designer.outside.secrets import Secret
from designer.wording import clipped
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Effect, Receipt
from runs.steps.contract.texts import plain_text, whole_text
from runs.steps.http.results import keep, text_of
from runs.steps.sending import Caller, Try

_NOT_LET_IN = (401, 403, 407)
_GATEWAY = (502, 504)  # the server behind it may have done the work


class HttpCaller:
    def __init__(self, step: Http, client: httpx2.AsyncClient, secret: Secret | None) -> None:
        self._step, self._client, self._secret = step, client, secret
        self._caller = Caller(step, Pace(step.requests_per_minute))
        first = next(iter(split(step.url.strip())), "")
        self._one_host = not (isinstance(first, Reference) and step.is_cell(first))

    async def call(self, ctx: StepContext) -> tuple[Effect, Receipt]:
        request, upload = await _request(self._step, ctx)
        web_address(request.url)
        REQUEST_BYTES.check(upload.size if upload else len(request.body), "The request")
        body = await ctx.read_bytes(upload) if upload else request.body.encode(errors="replace")
        call = Call(request.method, request.url, request.headers, body)
        call = self._secret.added_to(call) if self._secret else call
        effect = Effect(request.line, request.content(), upload)

        async def attempt(key: str) -> Try:
            unkeyed = key and not requests.header_of(call.headers, "Idempotency-Key")
            keyed = replace(call, headers={**call.headers, "Idempotency-Key": key}) if unkeyed else call
            try:
                answer = await fetch(self._client, keyed, seconds=self._step.timeout)
            except CallFailed as failure:
                tried = self._without_answer(failure)
            else:
                tried = await self._with_answer(self._without_secret(answer, ctx), request, ctx)
            return replace(tried, general=tried.general and self._one_host)

        if not (self._step.has_effects or self._step.goes_through):
            ctx.note(request.line, headers=request.content())
        return effect, await self._caller.call(ctx, effect, attempt)

    def _without_secret(self, answer: Answer, ctx: StepContext) -> Answer:
        if not (secret := self._secret):
            return answer
        headers = httpx2.Headers([(name, secret.hidden_in(value)) for name, value in answer.headers.raw])
        reason = secret.hidden_in(answer.reason.encode()).decode()
        if (body := secret.hidden_in(answer.body)) != answer.body and answer.status // 100 == 2:
            ctx.notice(f"A reply to “{self._step.label}” held the credential’s secret, which now reads [secret].")
        return replace(answer, body=body, headers=headers, reason=reason)

    def _without_answer(self, failure: CallFailed) -> Try:
        message = str(failure)
        if self._secret and failure.code != "too_big":
            message = self._secret.hidden_in(message.encode()).decode()
        if not (self._step.has_effects and failure.left):
            general = failure.code in ("refused", "certificate", "unreachable")
            return Try(Receipt("unsent", message), again=failure.code in ("unreachable", "dropped"), general=general)
        if failure.status and failure.status not in _GATEWAY:
            problem = f"It was sent and answered with {failure.status}, but the reply could not be read. {message}"
            return Try(Receipt("sent", problem, {"status": failure.status, "problem": problem}))
        return Try(Receipt("unknown", message), general=True)

    async def _with_answer(self, answer: Answer, request: requests.Request, ctx: StepContext) -> Try:
        status, changes = answer.status, self._step.has_effects
        message = f"{web_address(request.url).host} answered {status} {answer.reason}".rstrip() + "."
        if status // 100 == 2 or (changes and status == 303):
            return Try(Receipt("sent", message, await keep(answer, request.url, self._step, ctx)))
        busy = status == 429 or (status in (403, 503) and answer.retry_after is not None)
        said = clipped(" ".join((text_of(answer) or "")[:1_000].split()), 300)
        if status // 100 == 3:
            message += f" It redirects to {clipped(answer.headers.get('Location', 'nowhere'), 200)}: use that address."
        elif status in _NOT_LET_IN and not busy:
            message += " Check the credential."
        message += f" It said: {said}" if said else ""
        value: Value = {"status": status, "text": said, "problem": message}
        if busy or status in _NOT_LET_IN or not changes:
            again = busy or status == 408 or status in (500, 503, *_GATEWAY)
            general = busy or status in (401, 407, 503, *_GATEWAY)
            return Try(Receipt("unsent", message, value), again, busy, answer.retry_after, general)
        receipt = Receipt("unknown" if status in _GATEWAY else "sent", message, value, refused=status // 100 == 4)
        return Try(receipt, general=status > 501)


async def _request(step: Http, ctx: StepContext) -> tuple[requests.Request, FileRef | None]:
    """With the file, if the body is one."""
    declared = requests.header_of(step.headers, "Content-Type")
    whole = ctx.value(step.body) if isinstance(step.body, str) and sole_reference(step.body) else None
    as_rows = isinstance(whole, TableRef) and "json" in declared.lower()
    upload = files_in(whole)[0] if isinstance(whole, FileRef | TableRef) and not as_rows else None
    filled: dict[str, requests.Filled] = {}
    own = set()
    for place, template in step.templates():
        if place[0] == "for_each" or (upload and place[0] == "body") or (values := ctx.pieces(template)) == [template]:
            continue
        own.add(template.strip())
        for piece, value in zip(split(template), values, strict=True):
            if isinstance(piece, Reference) and (place[0] == "body" or str(piece) not in filled):
                filled[str(piece)] = await _filled(str(piece), value, ctx, contents=place[0] == "body")

    def fill(template: str) -> requests.Pieces:
        """What a model wrote holds no references."""
        if template.strip() not in own:
            return [template] if template else []
        return [piece if isinstance(piece, str) else filled[str(piece)] for piece in split(template)]

    if not upload:
        return requests.build(step.method, step.url, step.headers, step.body, fill), None
    headers = step.headers if declared else step.headers | {"Content-Type": upload.mime_type}
    request = requests.build(step.method, step.url, headers, "", fill)
    return replace(request, body=f"(the file {upload.name})"), upload


async def _filled(reference: str, value: Value, ctx: StepContext, *, contents: bool) -> requests.Filled:
    if not (contents and files_in(value)):
        return requests.Filled(reference, plain_text(value), public(value))
    REQUEST_BYTES.check(sum(file.size for file in files_in(value)), reference)
    text = await whole_text(ctx, [value])
    data: Any = text
    if isinstance(value, TableRef):
        table = await ctx.open_table(value.file)
        data = [dict(zip(table.labels, row, strict=True)) for row in table.rows()]
    return requests.Filled(reference, text, data)
