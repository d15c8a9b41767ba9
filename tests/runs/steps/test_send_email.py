import socketserver
import threading
from email import message_from_bytes, policy

import pytest

from designer.definition.parsing import Invalid
from tests.support.agents import agent, calls, says, writer
from tests.support.engine import resume, run_agent, upload
from tests.support.outside import for_each, receipts, table_of

pytestmark = pytest.mark.django_db(transaction=True)


class Smtp(socketserver.StreamRequestHandler):
    """Refuses the server's `unknown` recipients, and hangs up after a message to one that it `drops`."""

    greeting = b"220 here\r\n"

    def handle(self):
        self.wfile.write(self.greeting)
        to = []
        for line in self.rfile:
            verb, reply = line[:4].upper(), b"250 ok"
            if verb == b"RCPT":
                to.append(line.decode().partition("<")[2].partition(">")[0])
                reply = b"550 No such person" if to[-1] in self.server.unknown else reply
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.taken.append((to, message_from_bytes(data, policy=policy.default)))
                if to[0] in self.server.drops:
                    return
            self.wfile.write(reply + b"\r\n")


@pytest.fixture
def smtp(settings, monkeypatch):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Smtp) as server:
        server.taken, server.unknown, server.drops = [], set(), set()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        monkeypatch.setenv("BRANCHLINE_EMAIL_DOMAINS", "Ours.test, @also.test")
        yield server
        server.shutdown()


def mail(**settings):
    return {"id": "mail", "type": "send_email", "to": "ana@ours.test", "subject": "Hi", "body": "Hello"} | settings


def test_a_message_goes_with_its_attachments(user, smtp):
    report = upload(user, "résumé.csv", "a,b\r\n1,é\r\n")
    step = mail(to='"Lee, Ana" <ana@OURS.test>; bo@also.test', body="Grüße", attachments=["{{report}}"])
    run = run_agent(user, agent(step, inputs={"report": "file"}), {"report": report})

    [(to, message)] = smtp.taken
    [file] = message.iter_attachments()
    assert (run.status, run.outputs[0]["data"], to) == ("completed", {"sent": 1}, ["ana@OURS.test", "bo@also.test"])
    assert message.get_body().get_content().strip() == "Grüße"
    assert (file.get_filename(), file.get_payload(decode=True)) == ("résumé.csv", "a,b\r\n1,é\r\n".encode())
    assert receipts(run)[0]["key"] in message["Message-ID"]


def test_a_cell_adds_no_recipient_and_no_header(user, smtp):
    rows = (
        'to,subject\nana@ours.test,"Hi\nBcc: x@ours.test"\nbo@ours.test,=?utf-8?q?a=0D=0ABcc:_x@ours.test?=\n'
        '"a@ours.test, b@ours.test",Hi\nana@ours.test.other.test,Hi\n,Hi\nx%other.test@ours.test,Hi\n'
    )
    step = mail(to="{{row.to}}", subject="{{row.subject}}")
    run = run_agent(user, for_each(step), {"rows": upload(user, "rows.csv", rows)})
    assert sorted((to, message["Bcc"]) for to, message in smtp.taken) == [
        (["ana@ours.test"], None),
        (["bo@ours.test"], None),
    ]
    assert ([row["sent"] for row in table_of(run)], run.outputs[0]["data"]["sent"]) == (["true"] * 2 + [""] * 4, 2)


def test_a_refused_message_is_tried_again_and_a_cut_off_one_is_not(user, smtp):
    smtp.unknown, smtp.drops = {"b@ours.test"}, {"c@ours.test"}
    rows = upload(user, "rows.csv", "to,n\na@ours.test,1\nb@ours.test,2\nc@ours.test,3\n")
    run = run_agent(user, for_each(mail(to="{{row.to}}")), {"rows": rows})
    assert "550 No such person" in table_of(run, 1)[0]["reason"] and "arrived: row 3." in run.warnings[0]
    smtp.unknown = smtp.drops = set()
    resume(run)
    assert sorted(to[0][0] for to, _ in smtp.taken) == ["a", "b", "c"]
    assert resume(run, resend_unknown=True).status == "completed"
    assert (len(smtp.taken), len({message["Message-ID"] for _, message in smtp.taken})) == (4, 3)


def test_what_could_only_fail_is_refused_before_the_run(user, smtp, monkeypatch, settings):
    with pytest.raises(Invalid, match=r"may not send e-mail to other\.test"):
        run_agent(user, agent(mail(to="{{to}}"), inputs={"to": "text"}), {"to": "ana@ours.test, x@other.test"})
    monkeypatch.delenv("BRANCHLINE_EMAIL_DOMAINS")
    with pytest.raises(Invalid, match="BRANCHLINE_EMAIL_DOMAINS"):
        run_agent(user, agent(mail()))
    settings.EMAIL_HOST = ""
    with pytest.raises(Invalid, match="BRANCHLINE_EMAIL_URL"):
        run_agent(user, agent(mail()))
    assert "E-mail to ana@ours.test" in run_agent(user, agent(mail()), rehearse=True).outputs[0]["text"]


def test_as_a_tool_it_shows_the_whole_message_for_approval(user, smtp, simulator):
    simulator(script=[calls("mail", to="bo@ours.test", subject="Late", body="Order 7 is late."), says("Done")])
    run = run_agent(user, agent(writer(), {"id": "mail", "type": "send_email", "tool_of": "write"}))
    assert (run.questions[0]["sending"], smtp.taken) == (
        "E-mail to bo@ours.test\nSubject: Late\n\nOrder 7 is late.",
        [],
    )
    assert (resume(run, answers={"mail": "approve"}).status, len(smtp.taken)) == ("completed", 1)


def test_each_row_gets_its_own_file_or_no_message(user, smtp):
    letters = {"id": "letters", "type": "write_file", "for_each": "{{rows}}", "file_name": "{{row.id}}.txt"}
    send = mail(for_each="{{letters}}", subject="{{row.id}}", attachments=["{{row.file}}"])
    document = agent(letters | {"content": "{{row.text}}"}, send, inputs={"rows": "file"}, outputs=[("mail", "table")])
    run = run_agent(user, document, {"rows": upload(user, "rows.csv", "id,text\n1,One\n2,\n3,Three\n")})
    attached = {
        mail["Subject"]: [each.get_content().strip() for each in mail.iter_attachments()] for _, mail in smtp.taken
    }
    assert attached == {"1": ["One"], "3": ["Three"]}
    assert "no file to attach" in table_of(run, 1)[0]["reason"]
