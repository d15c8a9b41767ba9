"""An e-mail's parts, from the two forms in which mail programs save one: .eml and Outlook's .msg."""

import base64
import codecs
import email
import email.policy
import io
import mimetypes
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from email.message import EmailMessage
from email.utils import format_datetime
from typing import Any, NamedTuple

from designer.errors import UserError
from designer.formats.names import safe_name
from designer.formats.tables.decoding import decode
from designer.formats.tables.signatures import COMPOUND_FILE

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
# Outlook's properties, by their numbers in MS-OXPROPS.
_TO, _CC, _SHORT_FILE_NAME, _DISPLAY_NAME, _CONTENT_ID, _RICH_TEXT = 0x0E04, 0x0E03, 0x3704, 0x3001, 0x3712, 0x1009
_ATTACHED_MESSAGE = "__substg1.0_3701000D"


class Body(NamedTuple):
    text: str
    is_html: bool


@dataclass(frozen=True)
class Attachment:
    name: str
    content: "bytes | Message | None"  # None if the e-mail holds only a link to it
    inline: bool = False


@dataclass(eq=False)
class Message:
    headers: dict[str, str]
    bodies: list[Body] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    body_is_rich_text: bool = False  # and in no other form


def parse(content: bytes, name: str) -> Message:
    try:
        if content.startswith(COMPOUND_FILE):
            return _from_outlook(_outlook_storage(content))
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # saved again by Notepad or PowerShell
            content = content.decode("utf-16").encode()
        return _from_mime(
            email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default)
        )
    except MemoryError:
        raise
    except Exception:  # both parsers meet damage with whatever error comes up
        raise UserError(f"{name} is damaged, and can't be opened as an e-mail. Save it again.") from None


def _from_mime(mail: Any) -> Message:
    message = Message({name: _header(mail, name) for name in _HEADERS})
    for part in _shown_parts(mail):
        kind, name = part.get_content_type(), part.get_filename()
        if kind == "message/rfc822" and part["Content-Transfer-Encoding"] != "base64":
            inner = _from_mime(part.get_payload(0))
            message.attachments.append(Attachment(safe_name(name or inner.headers["Subject"] or "message"), inner))
        elif kind in ("text/plain", "text/html") and not name and not part.is_attachment():
            message.bodies.append(Body(_text(part), kind == "text/html"))
        else:
            name = safe_name(name or f"unnamed{mimetypes.guess_extension(kind) or ''}")
            message.attachments.append(Attachment(name, _content(part), inline=not part.is_attachment()))
    return message


def _header(mail: EmailMessage, name: str) -> str:
    # Raw bytes in a header are UTF-8 by today's standard.
    return " ".join(str(mail.get(name, "")).encode(errors="surrogateescape").decode(errors="replace").split())


def _shown_parts(part: Any) -> Iterator[Any]:
    if part.get_content_maintype() != "multipart":
        yield part
        return
    if not part.is_multipart():
        raise ValueError("The boundaries between its parts are missing.")
    parts = list(part.iter_parts())
    if part.get_content_subtype() == "alternative":  # the same text in several forms, of which the richest comes last
        texts = [
            each for each in parts if each.is_multipart() or each.get_content_type() in ("text/plain", "text/html")
        ]
        filled = [each for each in texts if each.is_multipart() or str(each.get_payload()).strip()]
        parts = filled[-1:] + [each for each in parts if not any(each is text for text in texts)]
    for each in parts:
        yield from _shown_parts(each)


def _content(part: Any) -> bytes:
    if encoding := part["Content-Transfer-Encoding"]:  # with a space or a comment after it, nothing would be decoded
        part.replace_header("Content-Transfer-Encoding", encoding.cte)
    if not part.is_multipart():
        return bytes(part.get_payload(decode=True) or b"")
    # The parser takes any attached message apart, even one that is still encoded.
    inner = b"\n".join(each.as_bytes() for each in part.get_payload())
    return base64.b64decode(inner) if part["Content-Transfer-Encoding"] == "base64" else inner


def _text(part: Any) -> str:
    content = _content(part)
    try:
        return content.decode(part.get_content_charset() or "ascii")
    except (LookupError, UnicodeError):  # the label is missing or wrong
        return decode(content).text


def _outlook_storage(content: bytes) -> Any:
    from olefile import OleFileIO
    from oxmsg.storage import Storage

    with OleFileIO(io.BytesIO(content)) as file:
        return Storage.from_ole(file)


def _from_outlook(storage: Any) -> Message:
    from oxmsg import Message as OutlookMessage

    mail = OutlookMessage(storage)
    sent, named = mail.sent_date, mail.properties.str_prop_value
    date = format_datetime(sent) if sent and sent.year > 1601 else ""  # a draft has the first day of Windows' calendar
    values = (mail.sender, named(_TO), named(_CC), date, mail.subject)
    message = Message({name: " ".join((value or "").split()) for name, value in zip(_HEADERS, values, strict=True)})
    try:
        html = mail.html_body
    except (LookupError, UnicodeError):
        html = None
    if text := html or mail.body:
        message.bodies.append(Body(text, bool(html)))
    else:
        message.body_is_rich_text = bool(mail.properties.binary_prop_value(_RICH_TEXT))
    for attachment, its_storage in zip(mail.attachments, storage.iter_attachment_storages(), strict=True):
        named = attachment.properties.str_prop_value
        name = safe_name(
            (attachment.file_name or named(_SHORT_FILE_NAME) or named(_DISPLAY_NAME) or "unnamed").strip("\0")
        )
        inner = _attached_message(its_storage)
        message.attachments.append(Attachment(name, inner or attachment.file_bytes, inline=bool(named(_CONTENT_ID))))
    return message


def _attached_message(attachment: Any) -> Message | None:
    """python-oxmsg opens only a whole file's message, whose list of properties has a header 8 bytes longer."""
    for storage in attachment.storages:
        if storage.name == _ATTACHED_MESSAGE and any(
            each.name == "__properties_version1.0" for each in storage.streams
        ):
            streams = tuple(
                replace(each, bytes_=each.bytes_[:24] + bytes(8) + each.bytes_[24:])
                if each.name == "__properties_version1.0"
                else each
                for each in storage.streams
            )
            return _from_outlook(replace(storage, streams=streams))
    return None
