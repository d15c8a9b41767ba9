"""What the model sees of sample files: a table's columns and first rows, or the start of a document."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice

from django.contrib.auth.models import User

from designer.definition.values import FILE_ID
from designer.definition.withheld import Withheld
from designer.editor.drafts import objects, text
from designer.editor.samples import reading_of
from designer.errors import UserError
from designer.fields import dump_json
from designer.files.describe import is_table
from designer.files.stored_documents import read_document
from designer.files.stored_tables import open_table
from designer.formats.tables import Reading
from designer.models import StoredFile
from designer.models.agents import AgentJson
from designer.wording import clipped

_MOST_FILES, _FILES_AN_INPUT = 6, 2
_ROWS, _COLUMNS, _CELL, _OPENING = 3, 80, 120, 600


def describe_samples(
    document: AgentJson, attached: list[str], user: User, tell_user: Callable[[str], None]
) -> list[str]:
    """A paragraph for each file: those attached in the chat, then the inputs' own."""
    wanted = dict.fromkeys(attached, "attached in this chat")
    readings = {}
    for item in _file_inputs(document):
        given = item.get("sample") or item.get("default")
        for file_id in (given if isinstance(given, list) else [given])[:_FILES_AN_INPUT]:
            wanted[text(file_id)] = f"a sample of the input {text(item.get('name'))}"
            readings[text(file_id)] = reading_of(item)
    visible = StoredFile.objects.visible_to(user)
    roles = [(key, role) for key, role in wanted.items() if FILE_ID.fullmatch(key)]
    paragraphs = []
    for key, role in roles[:_MOST_FILES]:
        if not (file := visible.filter(pk=key).first()):
            paragraphs.append(f"not shown, {role}. It can't be read: it was deleted, or is someone else's.")
            tell_user(f"The model did not see one file, {role}: it was deleted, or is not shared with you.")
            continue
        try:
            contents = _contents(file, Withheld.by(document), readings.get(key))
        except (UserError, FileNotFoundError) as error:
            reason = str(error) if isinstance(error, UserError) else "Its contents are missing."
            contents = f"It can't be read. {reason}"
            tell_user(f"The model did not see {file.name}. {reason}")
        paragraphs.append(f"{dump_json(file.name)} (id {file.pk}), {role}. {contents}")
    if len(roles) > _MOST_FILES:
        paragraphs[-1] += f"\n({len(roles) - _MOST_FILES:,} more sample files are not shown.)"
        tell_user(f"The model saw the first {_MOST_FILES} of {len(roles):,} sample files.")
    return paragraphs


def with_samples(before: AgentJson, after: AgentJson, attached: list[str]) -> AgentJson:
    """Files attached in the chat become the sample of a new input, where there is no doubt which."""
    spare = [file_id for file_id in dict.fromkeys(attached) if file_id not in dump_json(after)]
    known = [item.get("name") for item in _file_inputs(before)]
    new = [item for item in _file_inputs(after) if item.get("name") not in known]
    bare = [item for item in new if not FILE_ID.search(str(item.get("sample")))]  # models also write names
    if len(bare) != 1 or not spare or (len(spare) > 1 and bare[0]["type"] == "file"):
        return after
    return after | {"inputs": [item | {"sample": spare} if item is bare[0] else item for item in after["inputs"]]}


def _file_inputs(document: AgentJson) -> list[AgentJson]:
    return [item for item in objects(document.get("inputs")) if item.get("type") in ("file", "files")]


def _contents(file: StoredFile, withheld: Withheld, reading: Reading | None) -> str:
    if not is_table(file):
        document = read_document(file)
        return f"{len(document.text):,} characters, starting: {dump_json(clipped(document.text, _OPENING))}"
    table = open_table(file, reading)
    with closing(table.rows()) as rows:
        lines = [table.labels, *islice(rows, _ROWS)]
    hidden = [withheld.hides_input(label) for label in table.labels]
    if not all(hidden):  # a table with none of the columns that are sent, such as a master list, is another one
        lines[1:] = [
            ["(withheld)" if hide else cell for hide, cell in zip(hidden, row, strict=True)] for row in lines[1:]
        ]
    width = len(table.labels)
    cell = _CELL if width <= 12 else _CELL // 4
    header = [clipped(label, _CELL) for label in lines[0][:_COLUMNS]]
    shown = [header, *([clipped(each, cell) for each in line[:_COLUMNS]] for line in lines[1:])]
    columns = f"first {_COLUMNS} of {width:,} columns" if width > _COLUMNS else "columns"
    return f"{table.info.rows:,} rows. Its {columns} and first rows:\n" + "\n".join(map(dump_json, shown))
