"""The `send_email` step."""

import asyncio
import re
from dataclasses import replace

from designer.definition.references import Reference, references_in, sole_reference, split
from designer.definition.steps.send_email import SendEmail
from designer.definition.values import FileRef, Value, files_in
from designer.errors import UserError
from designer.limits import SENT_MAIL_BYTES
from designer.outside.mail import Attachment, MailFailed
from runs.steps.contract.context import StepContext
from runs.steps.contract.effects import Effect, Receipt
from runs.steps.contract.preflight import Ahead
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.contract.texts import plain_text
from runs.steps.file_settings import file_value
from runs.steps.for_each import RowOutcome, estimate_rows, for_each_row, outcome_of
from runs.steps.sending import Caller, Try, result_unless_answered

MOST_RECIPIENTS = 50
_ONE_OF_A_LIST = re.compile(r'(?:"[^"]*"|[^,;\n])+')

Named = dict[str, set[FileRef]]


async def run(step: SendEmail, ctx: StepContext) -> StepResult:
    caller, sent, named = Caller(step), 0, _files_by_name(step, ctx)
    if not ctx.effects.held:
        ctx.mailer.check()
    if not step.goes_through:
        effect, receipt = await _send(step, ctx, caller, named)
        unanswered = result_unless_answered(step, ctx, effect, receipt, {"sent": 0})
        return unanswered or StepResult(str(receipt.value), data={"sent": 1})

    async def work(row: StepContext) -> RowOutcome:
        nonlocal sent
        _, receipt = await _send(step, row, caller, named)
        went = receipt.status in ("sent", "changed")
        sent += went
        return outcome_of(receipt, ["true" if went else "false" if receipt.status == "held" else ""])

    result = await for_each_row(step, ctx, {"sent": "boolean"}, work, at_once=2)
    return replace(result, data=result.data | {"sent": sent})


async def _send(step: SendEmail, ctx: StepContext, caller: Caller, named: Named) -> tuple[Effect, Receipt]:
    mailer = ctx.mailer
    to = list(dict.fromkeys(mailer.recipient(each) for each in _recipients(step, ctx)))
    if not to:
        raise UserError(f"There is nobody to send to: {', '.join(step.recipients)} is empty.")
    if len(to) > MOST_RECIPIENTS:
        raise UserError(f"A message goes to at most {MOST_RECIPIENTS} people. Send one for each row instead.")
    subject = " ".join(_clean(plain_text(ctx.value(step.subject))).split())
    body = _clean(await ctx.text(step.body))
    files = await ctx.files([_attached(each, step, ctx, named) for each in step.attached])
    SENT_MAIL_BYTES.check(len(body) + sum(file.size for file in files), "The message with its attachments")
    attachments = [] if ctx.effects.held else [await _attachment(file, ctx) for file in files]
    attached = f"\nAttached: {', '.join(file.name for file in files)}" if files else ""
    effect = Effect(f"E-mail to {', '.join(to)}", f"Subject: {subject}{attached}\n\n{body}", list(files))

    async def attempt(key: str) -> Try:
        try:
            await asyncio.to_thread(mailer.send, to, subject, body, attachments, key)
        except MailFailed as failure:
            receipt = Receipt("unknown" if failure.left else "unsent", str(failure))
            return Try(receipt, again=failure.passing, general=failure.general or failure.left)
        return Try(Receipt("sent", "The mail server took the message.", f"Sent “{subject}” to {', '.join(to)}."))

    return effect, await caller.call(ctx, effect, attempt)


def _files_by_name(step: SendEmail, ctx: StepContext) -> Named:
    """Those that a cell may name: the run's inputs, and the files that earlier steps made."""
    values = [ctx.look_up(Reference(item.name)) for item in ctx.agent.inputs if item.holds_files]
    for other in ctx.agent.steps_by_id:
        if ctx.agent.graph.leads_to(other, step.id) and (result := ctx.result_of(other)):
            values += result.files
    named: Named = {}
    for file in files_in(values):
        named.setdefault(file.name, set()).add(file)
    return named


def _attached(template: str, step: SendEmail, ctx: StepContext, named: Named) -> Value:
    if not ((reference := sole_reference(template)) and step.is_cell(reference)):
        return file_value(ctx, template)
    if not (name := plain_text(ctx.value(template)).strip()):
        raise UserError(f"{reference} is empty, so there is no file to attach.")
    if len(files := named.get(name, set())) != 1:
        how_many = "Several files of this run are" if files else "No file of this run is"
        raise UserError(f"{how_many} named “{name[:100]}”. {reference} must name one input or one earlier step’s file.")
    return next(iter(files))


def _recipients(step: SendEmail, ctx: StepContext) -> list[str]:
    """A cell is one recipient. An input or a step's answer may list several."""
    found = []
    for template in step.recipients:
        values = ctx.pieces(template)
        pieces = [template] if values == [template] else split(template)
        texts = list(map(plain_text, values))
        for piece, text in zip(pieces, texts, strict=True):
            if isinstance(piece, Reference) and step.is_cell(piece) and (len(_listed(text)) > 1 or text.count("@") > 1):
                raise UserError(f"“{text[:100]}” is not one e-mail address. A cell can name only one recipient.")
        found += _listed("".join(texts))
    return found


def _listed(text: str) -> list[str]:
    return [each for each in _ONE_OF_A_LIST.findall(text) if each.strip()]


def _clean(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()


async def _attachment(file: FileRef, ctx: StepContext) -> Attachment:
    return Attachment(file.name, file.mime_type, await ctx.read_bytes(file))


def preflight(step: SendEmail, ahead: Ahead) -> None:
    if not ahead.holds_effects:
        ahead.mailer.check()
    for template in step.recipients:
        if not any(map(step.is_cell, references_in(template))):
            for each in _listed(plain_text(ahead.value(template))):
                ahead.mailer.recipient(each)


RUNNER = Runner(SendEmail, run, preflight=preflight, estimate=estimate_rows, dry_run=run)
