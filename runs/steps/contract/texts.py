"""Values as text. A file or table is given whole, or the step says that it doesn't fit: nothing is cut silently."""

import csv
import io
import json
from collections.abc import Callable, Container, Iterator

from designer.definition.values import Figure, FileRef, TableRef, Value, files_in, public
from designer.errors import UserError
from designer.formats.tables import Table
from designer.llm.tokens import estimate_tokens
from runs.steps.contract.context import StepContext

TABLE_SUFFIXES = (".csv", ".tsv")
_PREVIEW_CHARACTERS = 1_000
_MOST_CHARACTERS_A_TOKEN = 8


def plain_text(value: Value, file_text: Callable[[FileRef], str] = lambda file: file.name) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case Figure():
            return value.written
        case FileRef() | TableRef():
            return file_text(files_in(value)[0])
        case list() if not any(isinstance(item, dict) for item in value):
            return ("\n\n" if files_in(value) else "; ").join(plain_text(item, file_text) for item in value)
    return json.dumps(public(value), ensure_ascii=False)


def _lines(table: Table) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(table.info.header)
    for row in table.rows():
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(row)
    yield buffer.getvalue()


async def text_of_file(ctx: StepContext, file: FileRef, most: int | None = None) -> str:
    """A table is read no further than `most` characters, so that a huge one is refused in bounded memory."""
    if not file.name.lower().endswith(TABLE_SUFFIXES):
        document = await ctx.read_document(file)
        if warning := document.unread_warning(file.name):
            ctx.warn(warning)
        return document.text
    text = io.StringIO()
    for line in _lines(await ctx.open_table(file)):
        text.write(line)
        if most is not None and text.tell() > most:
            break
    return text.getvalue()


async def whole_text(ctx: StepContext, pieces: list[Value]) -> str:
    texts = {file: await text_of_file(ctx, file) for file in files_in(pieces)}
    return "".join(plain_text(piece, texts.__getitem__) for piece in pieces)


async def prompt_text(ctx: StepContext, pieces: list[Value], tokens: int, readable: Container[str]) -> str:
    most = max(tokens * _MOST_CHARACTERS_A_TOKEN, _PREVIEW_CHARACTERS)
    texts = {file: await text_of_file(ctx, file, most) for file in files_in(pieces)}
    previewed: set[FileRef] = set()

    def framed(file: FileRef) -> str:
        heading = f"File: {file.name} (id {file.id})"
        if file in previewed:
            start = texts[file][:_PREVIEW_CHARACTERS]
            return f"{heading}\nIt is too long to show: use a tool to read it. It starts:\n{start}\n…"
        return f"{heading}\n{texts[file]}"

    shortenable = sorted((file for file in texts if file.id in readable), key=lambda file: len(texts[file]))
    while estimate_tokens(text := "".join(plain_text(piece, framed) for piece in pieces)) > tokens:
        if not shortenable:
            longest = max(texts.keys() - previewed, key=lambda file: len(texts[file]), default=None)
            raise UserError(
                f"{longest.name if longest else 'The text'} is too long for this prompt, which has room for about "
                f"{max(tokens, 0):,} tokens. Use Information analysis to read long documents, Batch transform to go "
                "through a table row by row, or a model with a larger context."
            )
        previewed.add(shortenable.pop())
    return text
