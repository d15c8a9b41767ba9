"""What a learning batch keeps between attempts, as JSON. None of it is ever found under a row's own cache key."""

import base64
import io
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from runs.steps.learning.features import Array

T = TypeVar("T")


class NotLearned(Exception):
    """The model answers every row. The message goes on from "Nothing was learned:"."""


@dataclass(frozen=True)
class Frozen:
    """The guesses that the audit is about. They don't change once it has begun."""

    names: list[list[str]]  # for each column, its labels by their numbers
    guesses: Array
    grades: Array
    unasked: Array


@dataclass(frozen=True)
class Proof:
    names: list[list[str]]
    guesses: Array
    learned: Array  # which items keep their guess
    most_differing: int
    guessed: Array  # the guesses for the items of the random audit
    said: Array  # the model's labels for them


@dataclass(frozen=True)
class Covered:
    """A proof's items, by which they are found in another version of the table."""

    marks: Array
    weights: Array


def to_json(record: Any) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    arrays: dict[str, Any] = {name: values.pop(name) for name in list(values) if isinstance(values[name], np.ndarray)}
    np.savez_compressed(packed := io.BytesIO(), **arrays)
    return values | {"arrays": base64.b64encode(packed.getvalue()).decode()}


def from_json(kind: type[T], stored: dict[str, Any]) -> T:
    values = dict(stored)
    with np.load(io.BytesIO(base64.b64decode(values.pop("arrays")))) as arrays:
        return kind(**values, **arrays)
