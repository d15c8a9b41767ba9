"""Scoring one evaluator over all the cases of an evaluation run, and saving its rows."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from designer.errors import UserError
from designer.fields import dump_json
from evaluations.evaluators.base import Evaluator, Verdict
from evaluations.models import Result, ScoredRow, Trial
from evaluations.models.results import searchable
from evaluations.scoring.columns import folded, made_columns
from evaluations.scoring.lines import Line, Notes
from evaluations.scoring.origins import origin_of_run
from evaluations.scoring.tables import table_lines
from evaluations.scoring.tally import ColumnTally
from evaluations.scoring.texts import text_line
from runs.journal.database import insert

_GROUP = 10_000
_LABEL_TYPES = ("choice", "boolean", "lookup")
_FIELDS = ("result_id", "seq", "status", "rank", "identity", "marks", "data", "words")


def applies(evaluator: Evaluator, expected: dict[str, Any]) -> bool:
    return evaluator.subject in expected or not evaluator.needs_expected


def lines_of(evaluator: Evaluator, trial: Trial, notes: Notes) -> Iterator[Line]:
    """The same lines in the same order each time, which is how a judge's verdicts find theirs."""
    if not applies(evaluator, trial.expected):
        notes.add(f"Cases that expect nothing of “{evaluator.subject}” are left out.")
        return
    try:
        yield from table_lines(evaluator, trial, notes) if evaluator.reads_table else [text_line(evaluator, trial)]
    except UserError as error:
        yield Line(trial.name, status="error", reason=str(error))


class Scoring:
    """`verdicts` are a judge's, one for each line that needs one."""

    def __init__(self, result: Result, verdicts: Iterator[Verdict] | None) -> None:
        self.result, self.evaluator, self.verdicts = result, result.evaluator, verdicts
        self.notes = Notes()
        self.counts = Counter[str]()
        self.cases: list[dict[str, Any]] = []
        self.latencies = Counter[int]()
        self.columns: dict[str, ColumnTally] = {}

    def save(self, trials: list[Trial], fence: Callable[[], AbstractContextManager[None]]) -> None:
        """Each group of rows is written inside `fence`, which ends the scoring if it was stopped or taken over."""
        result = self.result
        with fence():
            result.rows.all().delete()
        rows = self._rows(trials)
        while group := list(islice(rows, _GROUP)):
            with fence():
                insert(ScoredRow, _FIELDS, group)

        made = made_columns(result.evaluation.definition)
        declared = {name for name, column in made.items() if column.type in _LABEL_TYPES}
        result.counts, result.cases = dict(self.counts), self.cases
        result.notes, result.suggested_key = list(self.notes), self.notes.suggested_key
        result.columns = [
            column.to_json(folded(name) in declared or not self.evaluator.reads_table)
            for name, column in self.columns.items()
        ]
        with fence():
            result.save(update_fields=["counts", "cases", "notes", "suggested_key", "columns"])

    def _rows(self, trials: list[Trial]) -> Iterator[tuple[Any, ...]]:
        before = self.result.counterpart(self.result.evaluation.previous)
        newly, not_passed, passed = map(int, ScoredRow.Rank)
        passed_before = set(before.rows.filter(rank=passed).values_list("identity", flat=True)) if before else set()
        seq, whole = 0, self.result.unit == "file"
        for trial in trials:
            checked = map(self._check, lines_of(self.evaluator, trial, self.notes))
            if whole and applies(self.evaluator, trial.expected):
                checked = iter([(_whole_file(trial, (line for line, _ in checked)), "")])  # type: ignore[assignment]
            repeats, counts = Counter[str](), Counter[str]()
            timed = trial.runs_agent == self.result.evaluation.runs_agent
            for line, marks in checked:
                seq += 1
                counts[line.status] += 1
                if timed and line.origin.latency_ms is not None:
                    self.latencies[line.origin.latency_ms] += 1
                identity = _identity(trial.identity, line, repeats)
                rank = passed if line.status == "passed" else newly if identity in passed_before else not_passed
                data = dump_json(line.to_json())
                yield self.result.pk, seq, line.status, rank, identity, marks, data, searchable(line.words)
            self.counts += counts
            self.cases.append({"identity": trial.identity, "counts": dict(counts), "ran": trial.runs_agent})

    def _check(self, line: Line) -> tuple[Line, str]:
        if line.status:
            return line, ""
        if self.verdicts is not None:
            line.status, line.reason = next(self.verdicts)
            return line, ""
        evaluator, expected, marks = self.evaluator, line.expected or {}, ""
        assert line.actual is not None
        line.status, reasons = "passed", []
        for name, cell in line.actual.items():
            wanted = evaluator.comparable(expected.get(name, ""), line.decimal_commas[0])
            given = evaluator.comparable(cell, line.decimal_commas[1])
            status, reason = evaluator.check(wanted, given)
            if status != "passed":
                line.status = "error" if line.status == "error" else status
                reasons.append(f"{name}: {reason}" if len(line.actual) > 1 else reason)
            if status != "error":
                marks += (self.columns.get(name) or self._new_column(name)).add(wanted, given, status == "passed")
        line.reason = " ".join(reasons)
        return line, marks

    def _new_column(self, name: str) -> ColumnTally:
        self.columns[name] = ColumnTally(len(self.columns), name, {} if self.evaluator.gives_labels else None)
        return self.columns[name]


def _identity(case: str, line: Line, repeats: Counter[str]) -> int:
    place = f"{case}\0row {line.row}" if line.key is None else f"{case}\0key {line.key}"
    if line.status == "error":  # only these can share a key
        repeats[place] += 1
        if repeats[place] > 1:
            place += f"\0{repeats[place]}"
    digest = hashlib.blake2b(place.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _whole_file(trial: Trial, lines: Iterable[Line]) -> Line:
    """It passes if every row does. What it shows is its first error, or else its first difference."""
    total, wrong, first = 0, 0, None
    for line in lines:
        total += 1
        wrong += line.status != "passed"
        if line.status != "passed" and (first is None or line.status == "error" != first.status):
            first = line
    whole = Line(trial.name, origin=origin_of_run(trial.run), status="passed")
    if first:
        whole.status = "error" if first.status == "error" else "failed"
        whole.expected, whole.actual, whole.input = first.expected, first.actual, first.input
        where = f"{wrong:,} of {total:,} rows did not pass. Row {first.row:,}: " if first.row else ""
        whole.reason = where + first.reason
    return whole
