"""The controls for a file's content, with its charts, and for its Word template."""

import json
from dataclasses import replace
from typing import Any

from designer.definition.references import Reference
from designer.definition.template_places import Names
from designer.editor.drafts import samples_of, typed
from designer.editor.panel.controls import Control, Option, choosing
from designer.editor.panel.surroundings import Surroundings
from designer.editor.template_checks import tags_of
from designer.errors import UserError
from designer.files.library import kept_files
from designer.models import StoredFile


def content_control(control: Control, around: Surroundings) -> Control:
    tables = []
    for offer in sorted(around.offers, key=lambda offer: offer.holds != "table"):  # the nearest step's comes first
        shape = around.account.table(offer.reference)
        if offer.holds == "table" or (offer.holds == "file" and offer.group == "Inputs" and shape.columns):
            columns = [[each.name, each.type in ("number", "integer")] for each in shape.columns]
            tables.append({"reference": offer.reference, "label": offer.label, "columns": json.dumps(columns)})
    return replace(control, widget="content", extra={"tables": tables})


def template_control(control: Control, around: Surroundings) -> Control:
    item = around.input_behind(control.value)
    files = around.files(samples_of(item) if item else control.value)
    kept = [*around.files(control.value), *kept_files(around.user).filter(name__iendswith=".docx")[:50]]
    options = [Option("", "None")]
    options += [Option(each.reference, each.label, each.group) for each in around.offers if each.holds == "file"]
    options += [Option(str(file.pk), file.name, "Documents") for file in dict.fromkeys(kept)]
    extra = {"input": item} | (_places(files[0], around) if files else {})
    return choosing(replace(control, extra=extra), options, "template")


def _places(file: StoredFile, around: Surroundings) -> dict[str, Any]:
    try:
        tags = tags_of(file)
    except UserError as error:
        return {"file": file, "unfilled": [str(error)]}
    step = typed(around.step)
    unfilled = Names.of(around.account, step).unfilled(tags) if step else ()
    places = [f"{place.table} › {place.name}" if place.table else str(Reference(place.name)) for place in tags.places]
    return {"file": file, "places": places, "unfilled": list(unfilled)}
