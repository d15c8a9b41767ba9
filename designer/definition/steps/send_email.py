from typing import Literal

from designer.definition.account import Survey
from designer.definition.base import Format, setting
from designer.definition.for_each import ROW_PARTS, SendingStep
from designer.definition.shapes import Gives, count


class SendEmail(SendingStep):
    title = "Send e-mail"
    purpose = "Send a message, with any files, to people in the allowed domains."
    advice = (
        "The body is plain text: attach a table instead of putting it there. With `for_each` it sends one message a "
        "row, and {{row.COLUMN}} is a cell. To give each row its own file, go through the table of a `write_file` step "
        "with `for_each`, and attach {{row.file}}. Use only recipients that the user gave. Each message is sent at "
        "most once, and not at all in a rehearsal."
    )
    icon = "send"
    formats = frozenset({"text", "file", "table"})

    type: Literal["send_email"]
    to: str | list[str] = setting(
        "", "To", "E-mail addresses, with commas between them.", needed=True, references=True, editor="line"
    )
    subject: str = setting("", "Subject", needed=True, references=True)
    body: str = setting("", "Message", "Plain text.", needed=True, references=True, editor="prompt")
    attachments: list[str] | str = setting([], "Attachments", references=True, editor="documents")

    @property
    def has_effects(self) -> bool:
        return True

    @property
    def recipients(self) -> list[str]:
        return [self.to] if isinstance(self.to, str) else self.to

    @property
    def attached(self) -> list[str]:
        return [self.attachments] if isinstance(self.attachments, str) else self.attachments

    @property
    def assignment(self) -> str:
        return f"Mail to {', '.join(self.recipients)}" if self.to else ""

    def possible_formats(self) -> frozenset[Format]:
        return frozenset({"file", "table"}) if self.goes_through else frozenset({"text"})

    def gives(self) -> list[str]:
        return [*ROW_PARTS, "sent"] if self.goes_through else ["text", "sent"]

    def survey(self, survey: Survey) -> Gives:
        rows = self.survey_rows(survey, [survey.makes("sent", "boolean")]) if self.goes_through else Gives()
        return Gives(rows.table, values={**rows.values, "sent": count("sent")})
