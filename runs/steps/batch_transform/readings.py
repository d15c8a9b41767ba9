"""Ties a document's cached answer to the reading (the extracted text) that it was based on.

An answer based on a worse reading, by an older reader or without the pictures, is not reused. An answer based on the
same text is.
"""

from collections.abc import Callable

from designer.definition.values import FileRef
from designer.errors import UserError
from designer.formats.documents import Document, file_type_of, reader_key
from runs.steps.contract.context import StepContext

_FIRST_RELEASE = ""  # its keys named no reader
_LAST_UNNAMED_READER = 4


async def readings(files: list[FileRef], key_of: Callable[[FileRef, str], str], ctx: StepContext) -> list[str]:
    """One reading per file. A run keeps those that it began with, so it still finds its answers after an upgrade."""
    if (kept := await ctx.recall("readings")) is not None:
        return list(kept)
    sees = (await ctx.model()).sees
    earlier = await ctx.earlier_readers(files)
    named = [
        {_named(file, reader, sees): reader for reader in (*readers, reader_key(file.name))}
        for file, readers in zip(files, earlier, strict=True)
    ]
    keys = [key_of(file, each) for file, names in zip(files, named, strict=True) for each in {_FIRST_RELEASE, *names}]
    saved, chosen = await ctx.saved_answers(keys), []
    for file, names in zip(files, named, strict=True):
        reading = _named(file, reader_key(file.name), sees)
        if (answer := saved.get(key_of(file, _FIRST_RELEASE))) and not answer.earlier:  # this run began before then
            reading = _FIRST_RELEASE
        elif key_of(file, reading) not in saved:
            for name, reader in names.items():
                if key_of(file, name) in saved and await _is_unchanged(file, reader, ctx, unseen=sees and not name):
                    reading = name
                    break
        chosen.append(reading)
    ctx.remember(chosen, "readings")
    return chosen


def _named(file: FileRef, reader: str, sees: bool) -> str:
    is_plain = file_type_of(file.name) in ("txt", "md", "json")  # these are read as they are written
    return _FIRST_RELEASE if is_plain or int(reader.partition("-")[0]) <= _LAST_UNNAMED_READER else f" {reader} {sees}"


async def _is_unchanged(file: FileRef, reader: str, ctx: StepContext, *, unseen: bool) -> bool:
    """`unseen` is for an answer that was given without pictures, which the model would now be shown."""
    try:
        now = await ctx.read_document(file)
    except UserError:  # its row will say why
        return False
    then = await ctx.earlier_document(file, reader)
    return not (unseen and now.picture_pages) and _gist(then, file.name) == _gist(now, file.name)


def _gist(document: Document, name: str) -> tuple[list[list[str]], str]:
    """An answer is cached with its warning, so the warning must match too."""
    return [page.text.split() for page in document.pages], document.unread_warning(name)
