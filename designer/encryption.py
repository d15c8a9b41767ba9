"""Keep API keys out of the database's plain text, and out of every message."""

import base64
import hashlib
import re
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_MASKED_KEY = re.compile(r"(?<![\w-])[\w-]{3,}\*{3,}[\w-]*")  # providers echo the two ends of a wrong key


def encrypt(key: str, secret: str) -> str:
    return _cipher(secret).encrypt(key.encode()).decode() if key else ""


def decrypt(stored: str, secret: str) -> str | None:
    """None if it was stored under another secret."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(secret).decrypt(stored).decode() if stored else ""
    except InvalidToken:
        return None


def digest(secret: str) -> str:
    """A secret that is long and random is protected as well by a fast hash as by a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def scrub(text: str, key: str) -> str:
    if key:
        spellings = "|".join(re.escape(form) for form in (key, quote(key, safe=""), key.replace("/", r"\/")))
        # A placeholder such as "x" must not eat the letters of other words.
        text = re.sub(spellings if len(key) >= 8 else rf"(?<!\w)(?:{spellings})(?!\w)", "[key]", text)
    return _MASKED_KEY.sub("[key]", text)


def _cipher(secret: str) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"connection keys:{secret}".encode()).digest()))
