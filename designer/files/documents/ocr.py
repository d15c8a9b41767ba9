"""Reading scanned pages with Tesseract, where it is installed."""

import os
import re
import shutil
import subprocess

from designer.errors import UserError

NOT_INSTALLED = "it is scanned, and Tesseract is not installed. Install Tesseract to have scans read"
FAILURE = "Tesseract failed"
FAILED = f"it is scanned, and {FAILURE} on it"
ILLEGIBLE = "it is a picture with no legible text"
DOTS_PER_INCH = 300
_SECONDS_A_PAGE = 300


def languages() -> str:
    """As Tesseract names them, such as `eng+deu`. Empty when it is not installed."""
    chosen = os.environ.get("BRANCHLINE_OCR_LANGUAGES", "").strip() or "eng"
    if not re.fullmatch(r"\w+(\+\w+)*", chosen):
        raise UserError(f"BRANCHLINE_OCR_LANGUAGES must look like eng+deu, not “{chosen}”.")
    return chosen if shutil.which("tesseract") else ""


def recognise(picture: bytes) -> tuple[str, str]:
    """A picture's text, or the reason why there is none."""
    command = [shutil.which("tesseract") or "tesseract", "stdin", "stdout", "-l", languages(), "--psm", "1"]
    try:
        done = subprocess.run(
            [*command, "--dpi", str(DOTS_PER_INCH)],
            input=picture,
            capture_output=True,
            timeout=_SECONDS_A_PAGE,
            check=True,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # pages side by side are faster than threads on one page
        )
    except subprocess.CalledProcessError as error:
        missing = b"Failed loading language" in error.stderr
        return "", f"{FAILED}. Install its data for {languages()}" if missing else FAILED
    except (OSError, subprocess.TimeoutExpired):
        return "", FAILED
    text = done.stdout.decode(errors="replace").replace("\r\n", "\n").strip()
    return (text, "") if re.search(r"\w\w", text) else ("", ILLEGIBLE)
