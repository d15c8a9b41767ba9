"""The files that one user's run may read and make."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.contrib.auth.models import User

from designer.definition.values import FileRef, TableRef, Value
from designer.errors import UserError
from designer.files.library import kept_files
from designer.files.store import local_path, visible_files
from designer.files.stored_archives import members_of
from designer.formats.archives import is_archive
from designer.models import StoredFile

if TYPE_CHECKING:
    from designer.formats.documents import Document, Page
    from designer.formats.tables import Table
    from designer.formats.tables.reading import EncodingGuess


@dataclass(frozen=True)
class FileAccess:
    user: User

    def find(self, value: Value) -> list[FileRef]:
        """The files that a setting's value refers to. Text is taken as a file's id."""
        return list(dict.fromkeys(self._resolved(value, visible_files(_texts_in(value), self.user))))

    def find_unzipped(self, value: Value) -> list[FileRef]:
        """Like `find`, for settings that take a list of files: a zip is replaced by the files in it."""
        return list(dict.fromkeys(member for file in self.find(value) for member in self._unzipped(file)))

    def _unzipped(self, file: FileRef) -> list[FileRef]:
        return [member.ref for member in members_of(stored(file), self.user)] if is_archive(file.name) else [file]

    def _resolved(self, value: Value, visible: dict[str, StoredFile]) -> list[FileRef]:
        match value:
            case None | "":
                return []
            case FileRef():
                return [value]
            case TableRef():
                return [value.file]
            case list():
                return [file for item in value for file in self._resolved(item, visible)]
            case str() if value in visible:
                return [visible[value].ref]
            case str() if len(value) < 100:
                raise UserError(f"There is no file with the id “{value}”. The Documents page lists your files.")
        raise UserError(f"A file is needed here, but the value is “{str(value)[:60]}”. Refer to a file or a table.")

    def kept_documents(self, *, made_by_agents: bool = True) -> list[FileRef]:
        """Oldest first. A zip is replaced by the files in it, unless it can't be unpacked."""
        kept = kept_files(self.user).reverse()
        found = []
        for file in kept if made_by_agents else kept.exclude(kind=StoredFile.Kind.DELIVERED):
            try:
                found += self._unzipped(file.ref)
            except UserError:  # the step that reads it warns about it, and the other documents are still usable
                found.append(file.ref)
        return found

    def read_bytes(self, file: FileRef) -> bytes:
        return local_path(file.sha256).read_bytes()

    def open_table(self, file: FileRef) -> "Table":
        from designer.files.stored_tables import open_table

        return open_table(stored(file))

    def encoding_guess(self, file: FileRef) -> "EncodingGuess | None":
        from designer.files.readings import encoding_guess

        return encoding_guess(stored(file))

    def read_document(self, file: FileRef) -> "Document":
        from designer.files.stored_documents import read_document

        return read_document(stored(file))

    def earlier_readers(self, file: FileRef) -> list[str]:
        from designer.files.stored_documents import earlier_readers

        try:
            return earlier_readers(stored(file))
        except UserError:  # it has been deleted; the step that reads it reports that
            return []

    def earlier_document(self, file: FileRef, reader: str) -> "Document":
        from designer.files.stored_documents import earlier_document

        return earlier_document(stored(file), reader)

    def page_picture(self, file: FileRef, page: "Page") -> bytes:
        from designer.files.stored_documents import read_page_picture

        return read_page_picture(stored(file), page)


def _texts_in(value: Value) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []


def stored(file: FileRef) -> StoredFile:
    try:
        return StoredFile.objects.get(pk=file.id)
    except StoredFile.DoesNotExist:
        raise UserError(f"{file.name} has been deleted. Start a new run with the file.") from None
