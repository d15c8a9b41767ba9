import io
import zipfile

import docx
import pytest

from designer.formats.writers import word
from tests.support.agents import agent, calls, says, writer
from tests.support.engine import content_of, rows_of, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)


def writing(name, content, /, *before, **inputs):
    step = {"id": "file", "type": "write_file", "file_name": name, "content": content}
    return agent(*before, step, inputs=inputs, outputs=[("file", "file")])


def test_prose_is_markdown_and_a_value_in_a_line_is_not(user, simulator):
    simulator(script=[says("**Late**")])
    content = "# For {{client}}\n\n{{notes}}\n\nVerdict: {{write}}\n{{rates}}"
    document = writing("../{{client}}.docx", content, writer(), client="text", notes="text", rates="file")
    inputs = {"client": "*A* {{notes}}", "notes": "- one", "rates": upload(user, "r.csv", "code;rate\n007;1,50\n")}
    [file] = run_agent(user, document, inputs).outputs[0]["files"]

    written = docx.Document(io.BytesIO(content_of(file)))
    assert file["name"] == "_A_ {{notes}}.docx"
    assert [paragraph.text for paragraph in written.paragraphs[:3]] == ["For *A* {{notes}}", "one", "Verdict: Late"]
    assert [cell.text for cell in written.tables[0].rows[1].cells] == ["007", "1,50"]


@pytest.mark.parametrize(("name", "reason"), [("a.exe", "End the name"), ("a.md", "would be empty")])
def test_a_file_that_cannot_be_written_fails_with_the_reason(user, name, reason):
    run = run_agent(user, writing("{{name}}", "{{body}}", name="text", body="text"), {"name": name, "body": " "})
    assert (run.status, run.outputs) == ("failed", [])
    assert reason in run.error


def test_as_a_tool_it_takes_a_table_by_its_id(user, simulator):
    rates = upload(user, "r.csv", "code,rate\n007,=1+1\n")
    simulator(script=[calls("file", content="{{" + rates.id + "}}"), says("Done")])
    tool = {"id": "file", "type": "write_file", "tool_of": "write", "file_name": "copy.csv"}
    run = run_agent(user, agent(writer(), tool, outputs=[("write", "file")]))
    assert rows_of(run.outputs[0]["files"][0]) == [["code", "rate"], ["007", "'=1+1"]]


@pytest.mark.parametrize("parts", [{}, {"[Content_Types].xml": "<a/>", "word/document.xml": "<a>\x01</a>"}])
def test_a_file_that_would_not_open_is_not_saved(user, monkeypatch, parts):
    def write_badly(path, *_):
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in parts.items():
                archive.writestr(name, text)

    monkeypatch.setattr(word, "write_word", write_badly)
    run = run_agent(user, writing("a.docx", "Hello"))
    assert (run.status, run.outputs) == ("failed", [])
    assert "a.docx was not saved, because it would not open" in run.error
