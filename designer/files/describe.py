"""What a file holds, for a line beside its name."""

from typing import Any

from designer.errors import UserError
from designer.files.store import local_path
from designer.files.stored_archives import member_names
from designer.files.stored_documents import kept_document
from designer.files.stored_tables import open_table
from designer.formats.archives import is_archive
from designer.formats.documents import file_type_of
from designer.formats.tables import WORKBOOK_TYPES
from designer.models import StoredFile
from designer.wording import counted

_QUICK_SCAN_BYTES = {"csv": 20 * 2**20, "jsonl": 5 * 2**20} | dict.fromkeys(WORKBOOK_TYPES, 2**20)


def is_table(file: StoredFile) -> bool:
    return "table" in file.metadata or file_type_of(file.name) in _QUICK_SCAN_BYTES


def describe(file: StoredFile) -> dict[str, Any]:
    """`type`, `summary` and, if quickly known, `rows`, `columns`, `encoding`, `pages`, `files` or a `problem`."""
    if sheets := file.metadata.get("report_sheets"):
        return {"type": file_type_of(file.name), "summary": counted(sheets, "sheet")}
    try:
        if is_archive(file.name):
            facts: dict[str, Any] = {"files": len(member_names(file))}
        else:
            facts = _table_facts(file) if is_table(file) else _page_facts(file)
    except (UserError, FileNotFoundError) as error:
        facts = {"problem": str(error) if isinstance(error, UserError) else f"The contents of {file.name} are missing."}
    counts = {"row": facts.get("rows"), "column": len(facts.get("columns", ())) or None, "page": facts.get("pages")}
    counts["file"] = facts.get("files")
    summary = ", ".join(counted(count, noun) for noun, count in counts.items() if count is not None)
    return {"type": file_type_of(file.name), "summary": summary} | facts


def _table_facts(file: StoredFile) -> dict[str, Any]:
    if "table" not in file.metadata and file.size > _QUICK_SCAN_BYTES[file_type_of(file.name)]:
        return {}
    table = open_table(file)
    encoding = {} if table.info.kind == "xlsx" else {"encoding": table.info.encoding}
    return {"rows": table.info.rows, "columns": table.labels} | encoding


def _page_facts(file: StoredFile) -> dict[str, Any]:
    if "pages" not in file.metadata:
        if document := kept_document(file):
            pages = len(document.pages) if document.own_pages else None
        elif file_type_of(file.name) == "pdf":
            from designer.formats.documents.pdf import count_pages

            pages = count_pages(local_path(file.sha256), file.name)
        else:
            return {}
        file.metadata = file.metadata | {"pages": pages}
        file.save(update_fields=["metadata"])
    return {"pages": file.metadata["pages"]} if file.metadata["pages"] else {}
