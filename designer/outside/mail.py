"""Sending one e-mail through the admin's mail server, and knowing whether it was taken."""

import re
import smtplib
import ssl
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, parseaddr

from designer.errors import UserError

_ADDRESS = re.compile(r"[\w#$&'*+/=?^`{|}~.-]+@((?:[a-z0-9-]+\.)*[a-z0-9-]+)", re.ASCII | re.IGNORECASE)
_WITH_A_NAME = re.compile(r"[^<>@\r\n]*<([^<>]*)>")
_SECONDS = 60


class MailFailed(UserError):
    def __init__(self, message: str, *, left: bool = False, passing: bool = False, general: bool = False) -> None:
        super().__init__(message)
        self.left = left  # the server may have taken it
        self.passing = passing  # another try may work
        self.general = general  # any other message would fail too


@dataclass(frozen=True)
class Attachment:
    name: str
    mime_type: str
    content: bytes


@dataclass(frozen=True)
class Mailer:
    host: str
    port: int
    starttls: bool
    tls: bool
    user: str
    password: str = field(repr=False)
    sender: str
    domains: list[str]

    def check(self) -> None:
        if not self.host:
            raise UserError("No mail server is set up. An admin sets BRANCHLINE_EMAIL_URL.")
        if not self.domains:
            raise UserError("Agents may not send e-mail here yet. An admin lists domains in BRANCHLINE_EMAIL_DOMAINS.")

    def recipient(self, written: str) -> str:
        """The one address in the text, which may have a name before it."""
        named = _WITH_A_NAME.fullmatch(written.strip())
        if not (address := _ADDRESS.fullmatch((named[1] if named else written).strip())):
            raise UserError(f"“{written[:100]}” is not one e-mail address, such as ana@example.com.")
        # Without any domains, only a trial gets this far, and it still shows what it would send.
        if self.domains and not {"*", address[1].lower()} & set(self.domains):
            raise UserError(
                f"Agents may not send e-mail to {address[1]}. An admin can add it to BRANCHLINE_EMAIL_DOMAINS."
            )
        return address[0]

    def send(self, to: list[str], subject: str, body: str, attachments: Iterable[Attachment], key: str) -> None:
        """One try, for all recipients or none. Raises MailFailed."""
        message = self._message(to, subject, body, attachments, key)
        server, left = None, False
        try:
            server = self._connect()
            self._expect(server.mail(parseaddr(self.sender)[1]), "the sender", general=True)
            for address in to:
                self._expect(server.rcpt(address), address)
            left = True
            self._expect(server.data(message), "the message")
        except smtplib.SMTPAuthenticationError as error:
            if error.smtp_code // 100 == 4:
                reason = f"The mail server can’t check passwords just now ({error.smtp_code})."
                raise MailFailed(reason, passing=True, general=True) from None
            raise MailFailed("The mail server refused the password in BRANCHLINE_EMAIL_URL.", general=True) from None
        except smtplib.SMTPNotSupportedError as error:
            raise MailFailed(self._unsupported(error), general=True) from None
        except ssl.SSLCertVerificationError:
            reason = f"The certificate of {self.host} is not trusted. For a company’s own, set SSL_CERT_FILE."
            raise MailFailed(reason, general=True) from None
        except UnicodeError:
            reason = "The mail server’s user, password and sender address must be plain ASCII. Tell an admin."
            raise MailFailed(reason, general=True) from None
        except smtplib.SMTPDataError as error:
            self._expect((error.smtp_code, b""), "the message")
        except OSError as error:
            if left:
                raise MailFailed("The mail server broke off before it confirmed the message.", left=True) from None
            reason = f"Could not reach the mail server {self.host}: {error}. Check BRANCHLINE_EMAIL_URL."
            raise MailFailed(reason, passing=True, general=True) from None
        finally:
            if server:
                with suppress(OSError):
                    server.quit()
                server.close()

    def _connect(self) -> smtplib.SMTP:
        if self.tls:
            server: smtplib.SMTP = smtplib.SMTP_SSL(
                self.host, self.port, timeout=_SECONDS, context=ssl.create_default_context()
            )
        else:
            server = smtplib.SMTP(self.host, self.port, timeout=_SECONDS)
        try:
            if self.starttls:
                server.starttls(context=ssl.create_default_context())
            server.ehlo_or_helo_if_needed()
            if self.user:
                server.login(self.user, self.password)
        except (OSError, UnicodeError):
            server.close()
            raise
        return server

    def _unsupported(self, error: smtplib.SMTPNotSupportedError) -> str:
        if "STARTTLS" in str(error):
            return f"{self.host} doesn’t offer STARTTLS on port {self.port}. Check the port in BRANCHLINE_EMAIL_URL."
        fix = "Leave the user out of" if self.starttls or self.tls else "Try smtp+starttls:// in"
        return f"{self.host} takes no password on this connection. {fix} BRANCHLINE_EMAIL_URL."

    def _expect(self, reply: tuple[int, bytes], subject: str, *, general: bool = False) -> None:
        code, words = reply
        if code // 100 != 2:
            said = f"{code} {words.decode(errors='replace')[:200]}".strip()
            unclear = code // 100 not in (4, 5) and subject == "the message"
            message = f"The mail server refused {subject}: {said}"
            raise MailFailed(message, left=unclear, passing=code // 100 == 4, general=general)

    def _message(self, to: list[str], subject: str, body: str, attachments: Iterable[Attachment], key: str) -> bytes:
        message = EmailMessage(policy=EmailMessage().policy.clone(linesep="\r\n", cte_type="7bit"))
        message["From"], message["To"], message["Date"] = self.sender, ", ".join(to), formatdate()
        # The library decodes encoded words in a header that it is given, and those may hold line breaks.
        message["Subject"] = subject.replace("=?", "=\u200b?")
        message["Message-ID"] = f"<{key}@{parseaddr(self.sender)[1].rpartition('@')[2]}>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(body)
        for file in attachments:
            main, _, sub = file.mime_type.partition(";")[0].partition("/")
            if main in ("message", "multipart") or not sub:
                main, sub = "application", "octet-stream"
            message.add_attachment(file.content, maintype=main, subtype=sub, filename=file.name)
        return message.as_bytes()
