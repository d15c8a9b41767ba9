"""A draft's sample files, which tell the checker the columns that a run will probably have."""

from functools import cache

from django.contrib.auth.models import User

from designer.definition.account import FileOf
from designer.definition.checker import Findings, examine
from designer.definition.references import sole_reference
from designer.editor.drafts import objects, strings
from designer.files.describe import describe, is_table
from designer.files.store import visible_files
from designer.files.stored_tables import open_table
from designer.files.tables import Table
from designer.models.agents import Document


def sample_files(document: Document, user: User) -> FileOf:
    @cache
    def file_of(source: str) -> Table | None:
        ids = [source]
        if reference := sole_reference(source):
            item = next((each for each in objects(document.get("inputs")) if each.get("name") == reference.name), {})
            ids = strings(item.get("sample") or item.get("default"))
        file = next(filter(is_table, visible_files(ids[:1], user).values()), None)
        return open_table(file) if file and "columns" in describe(file) else None

    return file_of


def examine_with_samples(document: Document, user: User) -> Findings:
    return examine(document, sample_files(document, user))
