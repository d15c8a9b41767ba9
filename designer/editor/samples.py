"""A draft's sample files, which tell the checker the columns that a run will probably have."""

from functools import cache
from uuid import UUID

from django.contrib.auth.models import User
from pydantic import ValidationError

from designer.definition.account import FileOf
from designer.definition.checker import Findings, examine
from designer.definition.document import Input
from designer.definition.references import Reference
from designer.editor.callees import callees_of
from designer.editor.drafts import files_behind, objects, text
from designer.editor.template_checks import template_cautions
from designer.errors import UserError
from designer.files.describe import describe, is_table
from designer.files.store import visible_files
from designer.files.stored_tables import open_table
from designer.formats.tables import Reading, Table
from designer.models.agents import AgentJson


def sample_files(document: AgentJson, user: User) -> FileOf:
    @cache
    def file_of(source: str) -> Table | None:
        ids, item = files_behind(document, source)
        file = next(filter(is_table, visible_files(ids[:1], user).values()), None)
        try:
            return open_table(file, reading_of(item)) if file and "columns" in describe(file) else None
        except UserError:  # the sample lacks the input's sheet, say
            return None

    return file_of


def opened_samples(document: AgentJson, user: User) -> FileOf:
    """Like `sample_files` for the draft's present inputs, and needing no database once it has returned."""
    file_of = sample_files(document, user)
    sources = [str(Reference(text(item.get("name")))) for item in objects(document.get("inputs"))]
    return {source: file_of(source) for source in sources}.get


def reading_of(item: AgentJson) -> Reading | None:
    """How an input of a draft says that its file is read, if it does."""
    try:
        reading = Input.model_validate(
            {"name": "_"} | {name: item[name] for name in Input.READING if name in item}
        ).reading
    except ValidationError:
        return None
    return Reading.from_json(reading) if reading else None


def examine_with_samples(document: AgentJson, user: User, agent_id: UUID | None = None) -> Findings:
    file_of = sample_files(document, user)
    found = examine(document, file_of, callees_of(agent_id, user))
    return Findings(found.problems, [*found.cautions, *template_cautions(document, lambda: user, file_of)])
