"""Carrying a queued run out in the command's own process, and reporting how it ended."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from designer.wording import cost, counted
from runs.engine.budget import higher_budgets, shortfall_of
from runs.engine.execute import execute
from runs.engine.gate import STOPPED
from runs.engine.leases import holds_any
from runs.engine.shutdown import Signals, wind_down
from runs.engine.unanswered import Unanswered
from runs.models import Run
from runs.report import run_json
from runs.shapes import RunReport
from runs.steps.learning.wording import about_agreement, about_rare_labels, about_savings, in_a_sentence
from runs.terminal.command import EXIT_STATUS, TerminalCommand
from runs.terminal.delivery import write_files
from runs.terminal.estimate import estimate_in_words
from runs.terminal.progress import showing_progress
from runs.terminal.reviewing import write_table_to_review


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """The first Ctrl-C waits for the replies that are on their way; the second gives them up."""
    signals, over = Signals(), threading.Event()

    def stop() -> None:
        signals.first.wait()
        while not (holds_any() or over.wait(0.02)):  # the run may be about to begin
            pass
        if over.is_set():
            return
        wind_down(STOPPED, signals.second)
        while not over.wait(1):
            if signals.second.is_set():  # a step's thread can't be interrupted, and holds the process open
                os._exit(EXIT_STATUS["stopped"])

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, signals.received) for number in numbers}
    threading.Thread(target=stop, name="interrupt", daemon=True).start()
    try:
        yield
    finally:
        for event in (over, signals.first):
            event.set()
        for number, handler in before.items():
            signal.signal(number, handler)


def carry_out(run: Run) -> None:
    # Said first, so that the run can be resumed even if this process is killed.
    print(f"Run {run.pk}", file=sys.stderr, flush=True)
    with stopping_on_interrupt(), showing_progress() as listener:
        execute(run.pk, run.attempt, listener)
    run.refresh_from_db()


def report(command: TerminalCommand, run: Run, out: Path) -> int:
    """Write the run's files, print its result, and give the exit status."""
    result = run_json(run)
    try:
        result["outputs"] = write_files(run, out)
        if (question := result["question"]) and question["answer"] == "rows":
            question["files"][0]["path"] = str(write_table_to_review(question, out))
    except OSError as error:
        problem = f"The results are kept, but could not be written to {out}: {error.strerror}."
        result |= {"status": "failed", "error": f"{problem} Resume the run with another --out."}
    if command.as_json:
        command.say_json(result)
    else:
        command.say("\n".join(_in_words(run, result)))
    return EXIT_STATUS.get(result["status"], 1)


def _in_words(run: Run, result: RunReport) -> Iterator[str]:
    for output in result["outputs"]:
        if output.get("draft") == "unreviewed":
            yield f"{output['name']}: a draft, not approved yet."
        elif output["delivered"]:
            yield f"{output['name']}{' (its last finished version)' * ('outdated' in output)}: {output['text']}"
        else:
            yield f"{output['name']}: not delivered."
        yield from (f"  {file['path']}" for file in output["files"] if "path" in file)
    yield from (f"Warning: {warning}" for warning in result["warnings"])
    yield from (f"Note: {notice}" for notice in result["notices"])
    for account in result.get("learning", []):
        if not any(in_a_sentence(account) in output["text"] for output in result["outputs"]):
            yield f"{account['name']}: {in_a_sentence(account)}"
        if account["rows"]:
            yield from (about_agreement(account), about_savings(account), *about_rare_labels(account))
            yield f"To ask the model about the learned rows after all: branchline resume {run.pk} --ask-learned"
    if run.estimate and not run.error:
        yield from estimate_in_words(run.estimate)
    usage = result["usage"]
    tokens = usage["prompt_tokens"] + usage["completion_tokens"]
    requests = counted(usage["requests"], "request")
    used = f"{requests}, {tokens:,} tokens, cost {cost(usage['cost'])}" if usage["requests"] else "no model request"
    yield f"{Run.Status(result['status']).label}: {used}."
    if run.possibly_billed:
        yield Unanswered.from_stored(run.possibly_billed).possibly_billed
    resume = f"branchline resume {result['run']}"
    if result["error"]:
        higher = _budget_flags(higher_budgets(run)) if shortfall_of(run) else ""
        yield f"{result['error']}\nTo go on: {resume}{higher}"
    elif question := result["question"]:
        yield question["prompt"]
        if draft := question.get("draft"):
            yield f"\n{draft}\n"
        if question["answer"] == "rows":
            yield f"{counted(question['rows'], 'row')} to review: {question['files'][0]['path']}"
        if unused := question.get("unused_answer"):
            yield unused
        allowed = {
            "approval": "approve|reject|COMMENT",
            "rows": "approve|reject|@FILE",
            "file": "@FILE",
            "boolean": "true|false",
        }
        hint = "|".join(question["choices"]) or allowed.get(question["answer"], "VALUE")
        yield f"To answer: {resume} --answer {question['step']}=<{hint}>"
    elif run.estimate:
        yield f"To run the whole job: {resume} --whole-job{_budget_flags(higher_budgets(run))}"


def _budget_flags(budgets: dict[str, float]) -> str:
    return "".join(f" --{name.replace('_', '-')} {most}" for name, most in budgets.items())
