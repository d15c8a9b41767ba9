"""The files in a zip, unpacked within limits. No Django here."""

import io
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from designer import limits
from designer.errors import UserError
from designer.formats.names import name_part, safe_name, unused_name

# What macOS, Windows and Office leave in a folder beside the user's own files.
_CLUTTER = re.compile(r"(?i)(^|/)(__MACOSX/|\._|~\$|\.~lock\.|(\.DS_Store|Thumbs\.db|desktop\.ini)$)")
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_BLOCK_BYTES, _INDEX_BYTES_A_FILE = 2**20, 1_024


@dataclass(frozen=True)
class Member:
    name: str  # safe in any folder, and unlike the other members' names
    path: Path  # its contents, under a name that owes nothing to the archive


@dataclass
class Allowance:
    """What one file has unpacked to so far. Archives and attachments inside it share it, so nesting gains nothing."""

    name: str
    files: int = 0
    size: int = 0

    def take(self, *, files: int, size: int, depth: int) -> None:
        """Raises OverLimit. `depth` is 1 for what lies directly in the outermost file."""
        self.files += files
        self.size += size
        limits.ARCHIVE_DEPTH.check(depth, self.name)
        limits.ARCHIVE_FILES.check(self.files, self.name)
        limits.UNPACKED_BYTES.check(self.size, self.name)


def is_archive(name: str) -> bool:
    """By name, because Word and Excel files are zips too."""
    return name.lower().endswith(".zip")


def unpack(path: Path, name: str, folder: Path, allowance: Allowance | None = None, depth: int = 1) -> list[Member]:
    """Write a zip's files into `folder`, in the order of their paths. A zip inside it stands for its own files.

    Raises UserError unless every file comes out.
    """
    found = list(_unpack(path, name, folder, allowance or Allowance(name), depth))
    if not found:
        raise UserError(f"{name} holds no files.")
    namesakes = Counter(parts[-1].casefold() for parts, _ in found)
    members, taken = [], set[str]()
    for parts, written in found:
        # Only the folders tell 2023/invoice.pdf from 2024/invoice.pdf.
        folders = map(name_part, parts[-3:-1]) if namesakes[parts[-1].casefold()] > 1 else ()
        members.append(Member(unused_name(safe_name(" - ".join([*filter(None, folders), parts[-1]])), taken), written))
        taken.add(members[-1].name.casefold())
    return members


def _unpack(path: Path, name: str, folder: Path, allowance: Allowance, depth: int) -> Iterator[tuple[list[str], Path]]:
    try:
        with _BoundedIndex(path, allowance.name) as stream, zipfile.ZipFile(stream) as archive:
            entries = [(_path_of(entry), entry) for entry in archive.infolist()]
            entries = [(inner, entry) for inner, entry in entries if inner[-1:] != "/" and not _CLUTTER.search(inner)]
            # zipfile never gives more than an entry declares.
            allowance.take(files=len(entries), size=sum(entry.file_size for _, entry in entries), depth=depth)
            for inner, entry in sorted(entries, key=lambda each: _natural_order(each[0])):
                _refuse_unreadable(entry, f"{safe_name(inner)} in {name}")
                with archive.open(entry) as source, tempfile.NamedTemporaryFile(dir=folder, delete=False) as target:
                    shutil.copyfileobj(source, target, _BLOCK_BYTES)
                parts, written = inner.split("/"), Path(target.name)
                if is_archive(inner):
                    nested = _unpack(written, f"{safe_name(inner)} in {name}", folder, allowance, depth + 1)
                    yield from (([*parts[:-1], parts[-1][:-4], *rest], file) for rest, file in nested)
                    written.unlink()
                else:
                    yield parts, written
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise UserError(f"{name} is damaged, or is not a zip file. Zip the files again.") from None


class _BoundedIndex(io.BufferedReader):
    """zipfile loads a zip's whole index in one read, before its entries can be counted."""

    def __init__(self, path: Path, name: str) -> None:
        super().__init__(io.FileIO(path))
        self._subject = name

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > _BLOCK_BYTES + limits.ARCHIVE_FILES.value * _INDEX_BYTES_A_FILE:
            raise limits.ARCHIVE_FILES.exceeded(self._subject)
        return super().read(size)


def _path_of(entry: zipfile.ZipInfo) -> str:
    path = entry.filename
    if not entry.flag_bits & _UTF8_NAME:  # macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            path = path.encode("cp437").decode()
    return path.replace("\\", "/")


def _natural_order(path: str) -> list[str]:
    """As a file manager sorts: scan 2 comes before scan 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.casefold()).split("/")


def _refuse_unreadable(entry: zipfile.ZipInfo, subject: str) -> None:
    if entry.flag_bits & _ENCRYPTED:
        raise UserError(f"{subject} has a password. Zip the files again without one.")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise UserError(f"{subject} is a link, not a file. Zip the file that it points to instead.")
    # zipfile unpacks the other methods with no bound on memory.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UserError(f"{subject} is compressed in an unusual way. Zip the files again with the standard method.")
    if entry.header_offset < 0:
        raise zipfile.BadZipFile
