import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.editor import Editor
from tests.support.outside import for_each, http

pytestmark = pytest.mark.browser

PASTE = """(field, text) => {
  field.focus();
  const clipboardData = new DataTransfer();
  clipboardData.setData("text", text);
  field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def test_from_a_credential_and_a_curl_line_to_a_send_made_again(serve, open_page, desk):
    dropped = {"2"}
    tickets = desk(lambda seen: None if seen.json["title"] in dropped else (201, {"id": 7}))
    server = serve()
    page = open_page(server)
    editor = Editor(page)

    page.goto("/credentials")
    editor.press("Add a credential")
    page.get_by_role("button", name="Bearer token").click()
    for label, text in {"Name": "desk", "Hosts": tickets.host, "Token": "s3cret-key"}.items():
        page.get_by_label(label, exact=True).fill(text)
    assert_accessible(page)
    editor.press("Save")
    expect(page.get_by_text(f"Bearer token for {tickets.host}")).to_be_visible()

    editor.open(agent_id := server.create_agent(for_each(http("")))).select("call")
    line = f"""curl {tickets.url}/tickets -H 'Authorization: Bearer pasted-key' -d '{{"title": "x"}}'"""
    editor.field("Address").evaluate(PASTE, line)
    expect(editor.field("Body")).to_have_value('{"title": "x"}')
    editor.choose("Credential", f"desk ({tickets.host})")
    editor.field("Body").fill('{"title": "{{row.id}}"}')
    expect(page.locator("#request-preview")).to_contain_text('{"title": "ROW.ID"}')
    assert_accessible(page)
    draft = editor.draft()
    assert "pasted-key" not in str(draft)
    assert page.evaluate("document.documentElement.scrollHeight === innerHeight")

    agent_id = server.create_agent(draft)
    run_id = server.start_run(agent_id, rows=("rows.csv", b"id,note\n1,a\n2,b\n"))
    server.wait_for_run(run_id)
    page.goto(f"/runs/{run_id}")
    page.get_by_text("Row 2: May have arrived").click()
    expect(page.get_by_text("Every try of this send carries the key")).to_be_visible()
    dropped.clear()
    page.once("dialog", lambda dialog: dialog.accept())
    editor.press("Send again")
    expect(page.get_by_text("Row 2: Sent")).to_be_visible(timeout=30_000)
    assert sorted(seen.json["title"] for seen in tickets.seen) == ["1", "2", "2"]
    assert {seen.headers["Authorization"] for seen in tickets.seen} == {"Bearer s3cret-key"}
