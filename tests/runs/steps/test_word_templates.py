import io
import json
import uuid
import zipfile
from pathlib import Path

import docx
import pytest
from django.core.management import call_command
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part

from designer.definition.checker import check
from designer.definition.parsing import Invalid
from designer.editor.samples import examine_with_samples
from designer.errors import UserError
from designer.formats.citations import Citation
from designer.formats.writers.word import write_word
from tests.support.agents import agent, calls, question, says, writer
from tests.support.deliveries import word_paragraphs, word_table
from tests.support.engine import content_of, rows_of, run_agent, upload
from tests.support.jobs import whole_job
from tests.support.libreoffice import saved_as

pytestmark = pytest.mark.django_db(transaction=True)
APPROVAL = (Path(__file__).parents[1] / "cases" / "template.docx").read_bytes()
INVOICES = "supplier,Invoice_No,total\nA & B <c>,INV/1,3.50\nDune,007,9\nDune,007,1\n"
LINES = "no,item,Amount (EUR)\nINV/1,Pen,1.50\n007,Desk,9\nINV/1,Ink,2.00\n,Stray,1\n"
LOOP = [
    ["Item", "Amount"],
    ["{%tr for line in lines if line.no == invoice_no %}", ""],
    ["{{loop.index}} {{line.item}}", "{{ line.Amount (EUR) }}"],
    ["{%tr endfor %}", ""],
]


def template(*paragraphs, rows=(), header=""):
    """Each letter is a run of its own, as after much editing in Word."""
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = header
    for text in paragraphs:
        paragraph = document.add_paragraph()
        for letter in text:
            paragraph.add_run(letter).bold = True
    if rows:
        table = document.add_table(len(rows), len(rows[0]))
        for row, texts in zip(table.rows, rows, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    document.save(content := io.BytesIO())
    return content.getvalue()


def fill(user, form, given, *before, options=None, **settings):
    """An input that holds a line break is a CSV file."""
    step = {"id": "file", "type": "write_file", "file_name": "a.docx", "template": "{{form}}"} | settings
    inputs = {name: upload(user, f"{name}.csv", text) if "\n" in (text or "") else text for name, text in given.items()}
    kinds = {name: "text" if isinstance(value, str | None) else "file" for name, value in inputs.items()}
    document = agent(*before, step, inputs=kinds | {"form": "file"}, outputs=[("file", "file")])
    for item in document["inputs"]:
        item["required"] = False
    return run_agent(user, document, inputs | {"form": upload(user, "form.docx", form)}, **options or {})


def files(run, status="completed"):
    assert (run.status, run.error or None) == (status, None), run.warnings
    return {file["name"]: content_of(file) for file in run.outputs[0]["files"]}


def test_places_are_filled_and_the_header_and_styles_are_kept(user):
    given = {"supplier": "A & B <c> {{total}} {_{\x07", "invoice_no": "007", "total": "3.50"}
    written = docx.Document(io.BytesIO(files(fill(user, APPROVAL, given))["a.docx"]))
    assert [(each.style.name, each.text) for each in written.paragraphs] == [
        ("Heading 1", "Payment approval"),
        ("Normal", "Supplier: A & B <c> {{total}} {_{\ufffd"),
        ("Normal", "Invoice 007, total EUR 3.50"),
    ]
    assert written.sections[0].header.paragraphs[0].text == "HARBOUR ANALYTICS - ACCOUNTS PAYABLE"


def test_each_row_gets_a_file_with_its_own_lines(user, tmp_path):
    form = template("{{supplier}} owes {{row.total}}", rows=LOOP, header="No. {{invoice_no}}")
    given = {"invoices": INVOICES, "lines": LINES, "supplier": "The row comes first"}
    run = fill(user, form, given, for_each="{{invoices}}", file_name="{{row.invoice_no}}.docx")
    made = files(run)

    assert list(made) == [part["name"] for part in run.outputs[0]["data"]["parts"]]
    assert list(made) == ["INV_1.docx", "007.docx", "007 (2).docx"]
    assert [word_paragraphs(each) for each in made.values()] == [
        ["A & B <c> owes 3.50"],
        ["Dune owes 9"],
        ["Dune owes 1"],
    ]
    assert word_table(made["INV_1.docx"]) == [["Item", "Amount"], ["1 Pen", "1.50"], ["2 Ink", "2.00"]]
    written = docx.Document(io.BytesIO(made["007.docx"]))
    assert written.sections[0].header.paragraphs[0].text == "No. 007" and written.paragraphs[0].runs[0].bold
    assert "2 Ink" in saved_as("txt", {"a.docx": made["INV_1.docx"]}, tmp_path)["a"].read_text()


def test_content_alone_can_be_written_for_each_row(user):
    settings = {"template": "", "for_each": "{{invoices}}", "file_name": "note.txt", "content": "To {{row.supplier}}"}
    made = files(fill(user, APPROVAL, {"invoices": INVOICES}, **settings))
    assert made == {"note.txt": b"To A & B <c>", "note (2).txt": b"To Dune", "note (3).txt": b"To Dune"}


def test_a_row_that_fails_is_listed_and_the_others_are_delivered(user):
    settings = {"template": "", "for_each": "{{notes}}", "file_name": "{{row.id}}.txt", "content": "{{row.note}}"}
    run = fill(user, APPROVAL, {"notes": "id,note\n1,Hi\n2,\n"}, **settings)
    assert list(files(run, "completed_with_warnings")) == ["1.txt", "notes-file-failed.csv"]
    assert "would be empty" in rows_of(run.outputs[0]["files"][1])[1][-1]


def test_with_no_rows_nothing_is_written_and_the_run_says_so(user):
    run = fill(user, APPROVAL, {"invoices": "supplier,invoice_no,total\n"}, for_each="{{invoices}}")
    assert list(files(run)) == ["invoices-file.csv"] and "no rows" in run.outputs[0]["text"]


def test_a_rehearsal_writes_a_sample_and_its_whole_job_writes_all(user):
    settings = {"template": "", "for_each": "{{ids}}", "file_name": "{{row.id}}.txt", "content": "{{row.id}}"}
    ids = "id\n" + "".join(f"{number}\n" for number in range(25))
    rehearsal = fill(user, APPROVAL, {"ids": ids}, options={"rehearse": True}, **settings)
    assert (len(files(rehearsal)), len(files(whole_job(rehearsal)))) == (20, 25)


def test_an_empty_value_is_a_warning_unless_the_template_tests_it(user):
    form = template(
        "{{a}}{% if b %} and {{b}}{% endif %}", "{% if c == “x” %}X{% elif not c %}No{% else %}?{% endif %}"
    )
    run = fill(user, form, {"rows": "a,b,c\n1,,x\n,2,false\n"}, for_each="{{rows}}")
    assert list(map(word_paragraphs, files(run, "completed_with_warnings").values())) == [["1", "X"], [" and 2", "No"]]
    [warning] = run.warnings
    assert warning.startswith("{{a}} had no value, so it is blank in “a (2).docx”.")


@pytest.mark.parametrize(
    ("form", "problem"),
    [
        (template("{{suplier}}"), "{{suplier}} has no value. Did you mean {{supplier}}?"),
        (template("Hi", header="{{region}}"), "{{region}} has no value. The row has “supplier”"),
        (template("{{left_out}}"), "{{left_out}} has no value. Fill in that input"),
        (template("{{total * 2}}"), "calculates nothing"),
        (template("{{supplier.__class__}}"), "has no value"),
        (template("{% for a in lines %}{{a.price}}{% endfor %}"), "“lines” has no column “price”"),
        (template("{% for a in left_out %}{% endfor %}"), "not a table"),
        (template("{% for a in range(10) %}{% endfor %}"), "no input or earlier step"),
        (template("{% set a = 1 %}"), "can't be used"),
        (template("{% if total %}"), "A condition has no end"),
        (template("{% endfor %}"), "belongs to no loop"),
        (template("{{supplier} and", "{{total}}"), "not closed"),
        (template(rows=[["{%tr for a in lines %}", "{{a.item}}"], ["{%tr endfor %}", ""]]), "takes its whole row"),
        (template("No places"), "no places to fill"),
        (b"%PDF-1.4", "not a Word file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_template_is_refused_before_the_run(user, form, problem):
    with pytest.raises(Invalid) as refused:
        fill(user, form, {"invoices": INVOICES, "lines": LINES, "left_out": None}, for_each="{{invoices}}")
    assert problem in refused.value.problems[0].message


def test_a_template_needs_no_content_and_makes_only_word_files():
    step = {"id": "file", "type": "write_file", "file_name": "a.xlsx", "template": "{{form}}"}
    [problem] = check(agent(step, inputs={"form": "file"}, outputs=[("file", "file")]))
    assert "End “a.xlsx” in .docx" in problem.message


def test_prose_tables_and_content_with_a_chart_take_the_templates_styles(user, simulator):
    simulator(script=[says("## Findings\n\n- **Late**")])
    chart = '```chart\n{"type": "pie", "table": "invoices", "x": "supplier", "y": ["total"]}\n```'
    form = template("{{write}}", "Lines: {{lines}}", "Signed")
    run = fill(user, form, {"lines": LINES, "invoices": INVOICES}, writer(), content=f"The end\n\n{chart}")
    written = docx.Document(io.BytesIO(content := files(run)["a.docx"]))
    assert [(each.style.name, each.text) for each in written.paragraphs if each.text] == [
        ("Heading 2", "Findings"),
        ("List Bullet", "Late"),
        ("Normal", "Lines: "),
        ("Normal", "Signed"),
        ("Normal", "The end"),
    ]
    assert word_table(content)[2] == ["007", "Desk", "9"] and written.tables[0].style.name == "Report Table"
    assert len(written.inline_shapes) == 1


def test_as_a_tool_it_puts_the_agents_content_on_a_letterhead(user, simulator):
    simulator(script=[calls("file", content="Dear {{form}}"), says("Done")])
    tool = {"id": "file", "type": "write_file", "tool_of": "write", "file_name": "a.docx", "template": "{{form}}"}
    document = agent(writer(), tool, inputs={"form": "file"}, outputs=[("write", "file")])
    run = run_agent(user, document, {"form": upload(user, "form.docx", template("Harbour Analytics"))})
    assert word_paragraphs(files(run)["a.docx"]) == ["Harbour Analytics", "Dear {{form}}"]


def test_a_file_saved_by_libreoffice_is_filled_to_its_footnotes(user, tmp_path):
    write_word(tmp_path / "ours.docx", ["To {{who}} " + Citation(str(uuid.uuid4()), "From {{who}}", 1).tag])
    form = saved_as("docx", {"form.docx": (tmp_path / "ours.docx").read_bytes()}, tmp_path)["form"].read_bytes()
    with zipfile.ZipFile(io.BytesIO(files(fill(user, form, {"who": "R&D"}))["a.docx"])) as written:
        assert b"From R&amp;D" in written.read("word/footnotes.xml")
        assert b"To R&amp;D" in written.read("word/document.xml")


def test_a_place_in_an_endnote_is_refused(user):
    document, form = docx.Document(io.BytesIO(template("To {{who}}"))), io.BytesIO()
    notes = b"<w:endnotes><w:t>From {{</w:t><w:t>who}}</w:t></w:endnotes>"
    part = Part(PackURI("/word/endnotes.xml"), CONTENT_TYPE.WML_ENDNOTES, notes, document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.ENDNOTES)
    document.save(form)
    with pytest.raises(UserError, match="Make it a footnote"):
        fill(user, form.getvalue(), {"who": "R&D"})


def test_a_value_that_only_the_template_names_is_part_of_the_steps_key(user):
    options = ({"answers": {"ask": answer}} for answer in ("Yes", "No"))
    runs = [fill(user, template("{{ask}}"), {}, question(), options=each) for each in options]
    spans = {run.events.get(type="step.finished", step="file").data["span"] for run in runs}
    assert len(spans) == 2 and [word_paragraphs(files(run)["a.docx"]) for run in runs] == [["Yes"], ["No"]]


def test_loops_that_would_make_a_huge_file_are_stopped(user):
    form = template("{% for a in ids %}{% for b in ids %}{{b.id}}{% endfor %}{% endfor %}")
    run = fill(user, form, {"ids": "id\n" + "1\n" * 400})
    assert run.status == "failed" and "too long a Word file" in run.error


def test_the_editor_and_validate_tell_of_a_place_with_no_value(user, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("designer.operations.setup.prepare", lambda: user)
    step = {"id": "file", "type": "write_file", "file_name": "a.docx", "template": "{{form}}"}
    document = agent(step, inputs={"form": "file", "supplier": "text"}, outputs=[("file", "file")])
    document["inputs"][0]["sample"] = [upload(user, "form.docx", template("{{supplier}} {{due}}")).id]
    [caution] = examine_with_samples(document, user).cautions
    assert caution.message.startswith("The template form.docx can't be filled. {{due}} has no value.")
    (path := tmp_path / "agent.json").write_text(json.dumps(document))
    call_command("validate", str(path), "--json")
    assert json.loads(capsys.readouterr().out)["cautions"] == [caution.to_json()]
