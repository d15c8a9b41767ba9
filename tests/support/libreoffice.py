"""Files as LibreOffice saves them."""

import os
import shutil
import subprocess

import pytest


def saved_as(kind, files, folder):
    """`files` maps names to bytes. Gives each name's stem, and the file that LibreOffice made of it."""
    if not shutil.which("soffice"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("LibreOffice is not installed.")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", "saved", *files]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=240)
    return {path.stem: path for path in (folder / "saved").glob(f"*.{kind}")}
