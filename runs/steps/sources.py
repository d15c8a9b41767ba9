"""The documents that a step reads, each with the rank by which it is cited."""

import asyncio
from dataclasses import dataclass, replace

from designer.definition.values import FileRef
from designer.errors import UserError
from designer.formats.citations import Citation
from designer.formats.documents import Document, NothingRead, file_type_of
from designer.limits import OverLimit
from runs.steps.contract.context import StepContext
from runs.steps.page_pictures import PictureReader

_EXTRACTED_AT_ONCE = 4


@dataclass(frozen=True)
class Source:
    name: str
    document: Document
    citation: Citation | None = None  # None for text that came without a file
    problem: str = ""  # why some or all of it could not be read
    seen_pages: tuple[int, ...] = ()  # those that the model read from their pictures


async def open_sources(
    ctx: StepContext, files: list[FileRef], *, chosen: bool = True, pictures: bool = False
) -> list[Source]:
    """One for each file. One that can't be read is a warning, unless it was `chosen` and is over a limit.

    With `pictures`, a model that can see reads the pages that have no usable text.
    """
    turns = asyncio.Semaphore(_EXTRACTED_AT_ONCE)

    async def open_source(rank: int, file: FileRef) -> Source:
        try:
            async with turns:
                document = await ctx.read_document(file)
            problem = document.unread_warning(file.name)
        except UserError as error:
            if chosen and isinstance(error, OverLimit):
                raise
            document = error.document if isinstance(error, NothingRead) else Document(file_type_of(file.name), [])
            problem = str(error)
        return Source(file.name, document, Citation(file.id, file.name, rank), problem)

    async with asyncio.TaskGroup() as group:
        opening = [group.create_task(open_source(rank, file)) for rank, file in enumerate(files, 1)]
    sources = [task.result() for task in opening]
    if pictures and any(source.document.picture_pages for source in sources) and (await ctx.model()).sees:
        with ctx.stage("Read the pages that are pictures") as stage:
            sources = await _with_pictures_read(stage, files, sources)
    for source in sources:
        if source.problem:
            ctx.warn(source.problem)
    return sources


async def _with_pictures_read(ctx: StepContext, files: list[FileRef], sources: list[Source]) -> list[Source]:
    reader, done = PictureReader(ctx), 0
    total = sum(len(source.document.picture_pages) for source in sources)

    async def read(file: FileRef, source: Source) -> Source:
        nonlocal done
        seen = await reader.look(file, source.document)
        done += len(source.document.picture_pages)
        ctx.progress(done, total, unit="pages")
        if not seen.pages:
            return source
        return replace(
            source, document=seen.document, problem=seen.document.unread_warning(file.name), seen_pages=seen.pages
        )

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(read(file, source)) for file, source in zip(files, sources, strict=True)]
    return [task.result() for task in tasks]


def require_text(sources: list[Source]) -> None:
    if not any(page.text.strip() for source in sources for page in source.document.pages):
        raise UserError(" ".join(["Nothing could be read.", *(source.problem for source in sources[:10])]))
