"""What would stop a draft's Word templates from being filled, where the file is at hand."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from django.contrib.auth.models import User

from designer.definition.account import FileOf
from designer.definition.base import Caution
from designer.definition.template_places import Names
from designer.definition.values import FILE_ID
from designer.editor.drafts import account_of, files_behind, steps_of, typed
from designer.errors import UserError
from designer.files.store import local_path, visible_files
from designer.formats.writers.template_tags import Tags
from designer.models import StoredFile
from designer.models.agents import AgentJson


def template_cautions(
    document: AgentJson, user: Callable[[], User], file_of: FileOf | None = None
) -> Iterator[Caution]:
    """`user` is called only for a stored template, so that checking other agents needs no data folder."""
    for step in filter(None, map(typed, steps_of(document).values())):
        for setting in step.edited_as("template"):
            ids = _file_ids(document, getattr(step, setting))
            for file in visible_files(ids, user()).values() if ids else ():
                place = ("steps", step.id, setting)
                try:
                    tags = tags_of(file)
                except UserError as error:
                    yield Caution(place, str(error))
                    continue
                account = account_of(document, file_of)
                if step.id in account.agent.steps_by_id:
                    for message in Names.of(account, step).unfilled(tags):
                        yield Caution(place, f"The template {file.name} can't be filled. {message}")


def _file_ids(document: AgentJson, setting: str) -> list[str]:
    ids, _ = files_behind(document, setting.strip())
    return list(filter(FILE_ID.fullmatch, ids[:1]))


@lru_cache(maxsize=32)
def tags_of(file: StoredFile) -> Tags:
    """Kept, because a draft is checked after every edit."""
    from designer.formats.writers.template import check_size, read_template

    check_size(file.size, file.name)
    return read_template(local_path(file.sha256).read_bytes(), file.name).tags
