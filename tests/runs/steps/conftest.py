"""Table operations on a few lines of text, with no run."""

from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from designer.definition.steps.table_operations import Operation
from runs.steps.table.database import open_database
from runs.steps.table.frame import Remarks
from runs.steps.table.loading import load
from runs.steps.table.operations import apply
from tests.support.tables import open_path


@pytest.fixture
def remarks():
    return Remarks()


@pytest.fixture
def operate(tmp_path, remarks):
    """Gives the result's lines, header first, with `|` between cells."""

    def frame_of(db, text, name, types, mark):
        (tmp_path / name).write_bytes(text.encode())
        table = open_path(tmp_path / name, name)
        return load(db, replace(table, info=replace(table.info, types=types)), None, mark)

    def run(text, *operations, other=None, types=None, mark="auto", given=None):
        with open_database() as db:
            frame = frame_of(db, text, "a.csv", types or {}, mark)
            second = frame_of(db, other, "b.csv", {}, mark) if other else None
            db.seal()
            for operation in map(TypeAdapter(Operation).validate_python, operations):
                frame = apply(operation, frame, dict.fromkeys(operation.other_tables, second), remarks, given)
            return ["|".join(row) for row in [frame.header, *frame.rows()]]

    return run
