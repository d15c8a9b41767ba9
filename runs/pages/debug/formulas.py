"""The formula editor's live result. It is worked out by the table step itself, on the first rows of the samples."""

from contextlib import closing, suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from uuid import UUID

from django.http import JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from designer import heavy
from designer.definition.references import REFERENCE, TODAY, sole_reference
from designer.definition.shapes import Known
from designer.definition.steps.table import SOURCE, Sql, TableStep
from designer.editor.drafts import strings, text, typed
from designer.editor.editing import posted_document
from designer.editor.panel.surroundings import Surroundings
from designer.editor.samples import reading_of, sample_files
from designer.errors import UserError
from designer.formats.sql.functions import OFFERED
from designer.formats.sql.mistakes import Mistake
from designer.formats.sql.reading import as_typed, read_formula, read_query
from designer.formats.sql.rewriting import Given
from designer.formats.tables import Table, TableInfo
from designer.formats.values import parse_number
from designer.web.access import editable_agent
from designer.web.http import Request
from designer.wording import counted
from runs.steps.table.plan import as_given

_ROWS_TRIED, _ROWS_MADE_UP, _MOST_TABLES = 200, 5, 20
_EXAMPLES = {
    "number": ("12.50", "300.00", "1250.75"),
    "integer": ("1", "3", "12"),
    "boolean": ("true", "false"),
    "date": ("2024-01-15", "2024-03-31"),
}


@require_POST
def try_formula(request: Request, agent_id: UUID) -> JsonResponse:
    """`operation` counts from 0 in the step `subject`, and `text` is its formula or query as it now stands."""
    editable_agent(request, agent_id)
    around = Surroundings(posted_document(request), request.user, request.POST.get("subject", ""))
    step, number, formula = typed(around.step), request.POST.get("operation", ""), request.POST.get("text", "")
    if not isinstance(step, TableStep) or number not in map(str, range(len(step.operations))):
        return JsonResponse({"columns": [], "functions": []})
    *earlier, last = step.operations[: int(number) + 1]
    setting = "query" if isinstance(last, Sql) else "formula"
    offers = {
        "columns": [as_typed(name) for name in around.columns_for(("operations", int(number), setting))],
        "functions": [function._asdict() for function in OFFERED],
    }
    if not formula.strip() or setting not in type(last).model_fields:
        return JsonResponse(offers)
    try:
        read_query(formula, (SOURCE, *last.tables)) if isinstance(last, Sql) else read_formula(formula)
    except Mistake as mistake:
        return JsonResponse(offers | {"mistake": str(mistake), "start": mistake.start, "end": mistake.end})
    step = step.model_copy(update={"operations": [*earlier, last.model_copy(update={setting: formula})]})
    return JsonResponse(offers | _tried(step, around))


def _tried(step: TableStep, around: Surroundings) -> dict[str, object]:
    from runs.steps.table.database import NeedsOwnProcess
    from runs.steps.table.preview import Made, Rows, preview

    file_of = sample_files(around.document, around.user)
    sql: list[str] = []
    made_up: list[str] = []
    tried: list[str] = []

    def made_by(step: TableStep) -> Made:
        if len(sql) > _MOST_TABLES or any(part.missing() for each in step.operations[:-1] for _, part in each.parts()):
            raise UserError("Finish the operations before this one to see its result.")
        sql.append(" ".join(operation.sql for operation in step.operations))
        templates = [step.source, *(each for operation in step.operations for each in operation.other_tables.values())]
        return Made(step, {template: table_of(template) for template in templates})

    def table_of(template: str) -> Rows | Made:
        reference = sole_reference(template)
        if reference and isinstance(maker := typed(around.steps.get(reference.name, {})), TableStep):
            return made_by(maker)
        shape = around.account.table(template)
        files = (file_of(each) for each in (template, *("{{" + name + "}}" for name in around.inputs)))
        file = next((each for each in files if each and each.name == shape.file_name), None)
        if not shape.complete:
            raise UserError("Add a sample file to the input to see the result here.")
        first: list[list[str]] = []
        if file:
            with closing(file.rows()) as rows:
                first = [list(map(str, row)) for row in islice(rows, _ROWS_TRIED)]
        tried.append(f"the first {counted(len(first), 'row')} of {file.name}" if file else "example rows")
        if file and not any(column.is_made_by_a_step for column in shape.columns) and shape.names == file.labels:
            reading = reading_of(around.input_behind(template) or {})
            return Rows(file, first, reading.to_json() if reading else {})
        places = {("file", label.strip().casefold()): at for at, label in enumerate(file.labels if file else ())}
        made_up.extend(column.name for column in shape.columns if column.origin not in places)
        cells = [
            [row[places[each.origin]] if each.origin in places else _example(each, at) for each in shape.columns]
            for at, row in enumerate(first or [[]] * _ROWS_MADE_UP * (not file))
        ]
        return Rows(
            Table(Path(), file.name if file else "the example rows", TableInfo(shape.names, len(cells))), cells, {}
        )

    try:
        made = made_by(step)
    except UserError as error:
        return {"caption": str(error)}
    given = {found[0]: _sample_value(found[0], around) for found in REFERENCE.finditer(" ".join(sql))}
    shown = None
    if made.is_modest:
        with suppress(NeedsOwnProcess):
            shown = preview(made, given, True)
    try:
        shown = shown or heavy.call(preview, made, given, False, what="Trying it")
    except UserError as error:
        return {"mistake": str(error)}
    caption = f"Tried on {tried[0]}."
    if examples := [name for name in shown.header if name in made_up]:
        caption += f" A run will fill in {', '.join(examples)}; these are examples."
    if unknown := [reference for reference, value in given.items() if value is None]:
        caption += f" {', '.join(unknown)} has no sample value, and counts as empty."
    return asdict(shown) | {"caption": caption}


def _example(column: Known, row: int) -> str:
    values = column.choices or _EXAMPLES.get(column.type, ("",))
    return values[row % len(values)]


def _sample_value(template: str, around: Surroundings) -> Given:
    reference = sole_reference(template)
    if not reference or reference.part:
        return None
    if not (item := around.inputs.get(reference.name)):
        return timezone.localdate() if reference.name == TODAY else None
    value = next(iter(strings(item.get("sample"))), item.get("default"))
    if text(item.get("type")) == "number":
        return parse_number(str(value))
    return as_given(template, value) if isinstance(value, str | bool) else None
