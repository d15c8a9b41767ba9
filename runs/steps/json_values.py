"""Another system's JSON, as cells and tables."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any

from designer.definition.account import take_account
from designer.definition.base import Step
from designer.definition.values import Figure, TableRef
from designer.formats.tables import TableWriter, WrittenTable
from designer.formats.tables.columns import folded
from designer.limits import COLUMNS, NESTING, ROWS
from runs.steps.contract.context import StepContext

_MOST_INNER_KEYS = 50  # an object with more is keyed by data, such as ids
_DEEPEST = 3


def first_table(values: Iterable[Any]) -> list[dict[str, Any]] | None:
    """The first list of objects that has any. An empty list counts only if there is no other."""
    tables = [each for each in values if isinstance(each, list) and all(isinstance(item, dict) for item in each)]
    return next(filter(None, tables), [] if tables else None)


async def table_of(rows: list[dict[str, Any]] | None, step: Step, ctx: StepContext) -> TableRef | None:
    if rows is None:
        return None
    paths = await asyncio.to_thread(_columns, rows)
    header = list(paths) or _columns_wanted(step, ctx) or ["value"]
    COLUMNS.check(len(header), "The reply’s table")
    ROWS.check(len(rows), "The reply’s table")

    def write() -> WrittenTable:
        with TableWriter(ctx.scratch_path(".csv"), header, new_from=0) as writer:
            for row in rows:
                writer.write([cell(_at(row, paths.get(name, ()))) for name in header])
            return writer.finish()

    return await ctx.save_table(await asyncio.to_thread(write), f"{step.id}.csv")


def _columns(rows: list[dict[str, Any]], within: tuple[str, ...] = ()) -> dict[str, tuple[str, ...]]:
    """By its name, the keys that lead to each column. An object's own keys follow it, as `contact.email`."""
    keys = dict.fromkeys(key for row in rows for key in row)
    if within and (len(keys) > _MOST_INNER_KEYS or len(within) >= _DEEPEST):
        return {}
    COLUMNS.check(len(keys), "The reply’s table")
    columns: dict[str, tuple[str, ...]] = {}
    for key in keys:
        path = (*within, key)
        inner = _columns([row[key] for row in rows if isinstance(row.get(key), dict)], path)
        columns |= {".".join(path): path} | {name: each for name, each in inner.items() if name not in keys}
    return columns


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if path else None


def _columns_wanted(step: Step, ctx: StepContext) -> list[str]:
    """An empty list names no columns. It gets those that later steps ask of a file, so they find no rows and go on."""
    later = (use for use in take_account(ctx.agent).uses if ctx.agent.graph.leads_to(step.id, str(use.place[1])))
    wanted = (use.name for use in later if use.column and not use.column.is_made_by_a_step)
    return list({folded(name): name for name in wanted}.values())


def depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [item for each in level for item in (each.values() if isinstance(each, dict) else each)]
    return depth


def cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, Figure):
        return value.written
    NESTING.check(depth(value), "A value of the reply")
    return json.dumps(value, ensure_ascii=False)
