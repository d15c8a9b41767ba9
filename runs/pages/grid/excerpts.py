"""One row's own part of a request that held many."""

from typing import NamedTuple

from designer.json_text import indented_json
from designer.llm.replies import read_partial_object
from runs.models import ModelRequest, RowRecord
from runs.pages.grid.batches import Batch
from runs.steps.batch_transform.prompts import read_entries


class Excerpt(NamedTuple):
    key: str
    sent: str
    answer: str  # empty if the reply has nothing under the key


def excerpt_of(batch: Batch, record: RowRecord, exchange: ModelRequest, prompt: str) -> Excerpt | None:
    if exchange.rows < 2:
        return None
    own = dict(zip(batch.labels, record.cells, strict=False)).items()
    entries = [entry for entry in read_entries(prompt) if entry.cells.items() <= own]
    if not entries:
        return None
    # Empty cells may have been left out, so another row can look like a part of this one.
    entry = max(entries, key=lambda entry: len(entry.cells))
    text = (exchange.reply or {}).get("content")
    answers = read_partial_object(text) if isinstance(text, str) else {}
    return Excerpt(entry.key, entry.line, indented_json(answers[entry.key]) if entry.key in answers else "")
