"""Files as LibreOffice saves them."""

import os
import shutil
import subprocess

import pytest


def saved_as(kind, files, folder):
    """`files` maps names to bytes. Gives each name's stem, and the file that LibreOffice made of it."""
    do_without = pytest.fail if os.environ.get("CI") else pytest.skip
    if not shutil.which("soffice"):
        do_without("LibreOffice is not installed.")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", "saved", *files]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=240)
    if not (saved := {path.stem: path for path in (folder / "saved").glob(f"*.{kind}")}):
        do_without(f"LibreOffice saved no .{kind} file. Are both Calc and Writer installed?")
    return saved
