"""An e-mail is one document: its headers and body, then the pages of each attachment."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.formats import archives
from designer.formats.documents import messages, pictures, readers
from designer.formats.documents.document import Document, NothingRead, Omission, Page
from designer.formats.documents.embedded import Embedded, is_small
from designer.formats.documents.html import html_text
from designer.formats.documents.messages import Attachment, Message

_SIGNATURES = (".p7s", "signature.asc")
_POINTS_A_PIXEL = 0.4  # pictures in e-mails are mostly shown at about half their size


@dataclass(frozen=True)
class _Part:
    name: str  # empty for the e-mail itself
    content: Message | Path | Omission
    message: Message  # which it is, or is attached to


def read(path: Path, name: str) -> Document:
    pages: list[Page] = []
    starts: dict[Message, int] = {}  # the index of the page that lists its attachments
    with _parts(path, name) as parts:
        for index, part in enumerate(parts):
            body = starts.setdefault(part.message, len(pages))
            found = _pages(part, index, name)
            if isinstance(found, Omission):
                pages[body] = replace(pages[body], omissions=(*pages[body].omissions, found))
            else:
                pages += [replace(page, number=number) for number, page in enumerate(found, len(pages) + 1)]
            limits.PAGES.check(len(pages), name)
    return Document("msg" if readers.file_type_of(name) == "msg" else "eml", pages)


def page_image(path: Path, name: str, index: int, *place: int) -> bytes:
    with _parts(path, name) as parts:
        part = parts[index]
        assert isinstance(part.content, Path)
        return readers.picture_at(part.content, part.name, place)


@contextmanager
def _parts(path: Path, name: str) -> Iterator[list[_Part]]:
    """The e-mail and all that is in it, in order. Zips and attached e-mails stand for their contents."""
    limits.MAIL_BYTES.check(path.stat().st_size, name)
    with tempfile.TemporaryDirectory() as folder:
        message = messages.parse(path.read_bytes(), name)
        yield list(_Unpacker(Path(folder), archives.Allowance(name)).message("", message, 0))


@dataclass(frozen=True)
class _Unpacker:
    folder: Path
    allowance: archives.Allowance

    def message(self, name: str, message: Message, depth: int) -> Iterator[_Part]:
        self.allowance.take(files=len(message.attachments), size=0, depth=depth)
        yield _Part(name, message, message)
        for attachment in message.attachments:
            if isinstance(attachment.content, Message):
                yield from self.message(attachment.name, attachment.content, depth + 1)
            elif attachment.content is None:
                yield _Part(
                    name, Omission("attachment", "only a link to it is in the e-mail", attachment.name), message
                )
            elif attachment.name.lower().endswith(_SIGNATURES):
                yield _Part(name, Omission("digital signature", minor=True), message)
            elif not _logo_size(attachment):
                self.allowance.take(files=0, size=len(attachment.content), depth=depth)
                with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
                    file.write(attachment.content)
                yield from self.file(attachment.name, Path(file.name), message, depth + 1)

    def file(self, name: str, path: Path, message: Message, depth: int) -> Iterator[_Part]:
        try:
            if archives.is_archive(name):
                for member in archives.unpack(path, name, self.folder, self.allowance, depth):
                    yield from self.file(member.name, member.path, message, depth + 1)
            elif readers.real_type(path, name) == "eml":
                limits.MAIL_BYTES.check(path.stat().st_size, name)
                yield from self.message(name, messages.parse(path.read_bytes(), name), depth)
            else:
                yield _Part(name, path, message)
        except limits.OverLimit:
            raise
        except UserError as error:
            yield _Part(name, _not_read(name, error), message)


def _logo_size(attachment: Attachment) -> tuple[float, float] | None:
    """A small picture in the body belongs to the body's page. A large one is a page of its own."""
    if (
        attachment.inline
        and isinstance(attachment.content, bytes)
        and (pixels := pictures.size_in_pixels(attachment.content))
    ):
        size = pixels[0] * _POINTS_A_PIXEL, pixels[1] * _POINTS_A_PIXEL
        return size if is_small(size) else None
    return None


def _not_read(name: str, error: UserError) -> Omission:
    reason = str(error).removesuffix(readers.SUPPORTED).strip(" .")
    return Omission("attachment", "it" + reason.removeprefix(name) if reason.startswith(name) else reason, name)


def _pages(part: _Part, index: int, mail_name: str) -> list[Page] | Omission:
    if isinstance(part.content, Omission):
        return part.content
    try:
        document = (
            _body(part.content, mail_name)
            if isinstance(part.content, Message)
            else readers.extract(part.content, part.name)
        )
    except NothingRead as error:
        if not (document := error.document).picture_pages:
            return _not_read(part.name, error)
    except UserError as error:
        if isinstance(error, limits.OverLimit) or part.content is part.message:
            raise
        return _not_read(part.name, error)
    title = f"# Attachment: {part.name}" if part.name else ""
    pages = [
        replace(
            page, heading=f"{title}\n{page.heading}".strip(), picture=(index, *page.picture) if page.picture else ()
        )
        for page in document.pages
    ]
    if title and pages and pages[0].text:
        pages[0] = replace(pages[0], text=f"{title}\n\n{pages[0].text}", heading=title if pages[0].picture else "")
    return pages


def _body(message: Message, name: str) -> Document:
    embedded = Embedded()
    names = ", ".join(each.name for each in message.attachments if not _logo_size(each))
    headers = "\n".join(
        f"{label}: {value}" for label, value in (message.headers | {"Attachments": names}).items() if value
    )
    blocks = [headers.replace("\0", "")]
    for body in message.bodies:
        text = body.text.replace("\r\n", "\n").replace("\0", "")
        blocks.append(html_text(text, name, embedded, in_mail=True) if body.is_html else text.strip())
    if message.body_is_rich_text:
        blocks.append(embedded.omit("message body", "it is in Rich Text. Save the e-mail as .eml or as a PDF"))
    for each in message.attachments:
        if isinstance(each.content, bytes) and (size := _logo_size(each)):
            blocks.append(embedded.picture(each.content, each.name, size))
    return embedded.unpaged("eml", "\n\n".join(filter(None, blocks)))
