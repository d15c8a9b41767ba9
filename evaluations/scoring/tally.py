"""Counting a result's columns as its rows go by, with a confusion matrix for each that holds labels."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

MOST_LABELS = 200


@dataclass
class ColumnTally:
    number: int
    name: str
    labels: dict[str, int] | None  # None once it is clear that the values are not labels
    passed: int = 0
    total: int = 0
    cells: Counter[tuple[int, int]] = field(default_factory=Counter)

    def add(self, expected: str, actual: str, passed: bool) -> str:
        """Returns the marks by which the row is found again."""
        self.total += 1
        self.passed += passed
        marks = "" if passed else f"|{self.number}|"
        if (labels := self.labels) is None:
            return marks
        cell = labels.setdefault(expected, len(labels)), labels.setdefault(actual, len(labels))
        self.cells[cell] += 1
        if len(labels) > MOST_LABELS:
            self.labels = None
        return f"{marks}|{self.number}:{cell[0]}:{cell[1]}|"

    def to_json(self, declared_labels: bool) -> dict[str, Any]:
        counted = {"name": self.name, "passed": self.passed, "total": self.total}
        repeats = 2 * len({expected for expected, _ in self.cells}) <= self.total
        if not (self.labels and (declared_labels or repeats)):
            return counted
        return counted | {"labels": list(self.labels), "cells": [[*cell, n] for cell, n in self.cells.items()]}
