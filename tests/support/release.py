"""A released version of Branchline, taken from git history."""

import io
import os
import subprocess
import tarfile

import pytest

from tests.support.server import ROOT

RELEASES = ["e082757"]
_PARTS = ["manage.py", "designer", "runs", "evaluations", "templates", "static"]


def unpack(commit, folder):
    try:
        archive = subprocess.check_output(["git", "archive", commit, *_PARTS], cwd=ROOT, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Release {commit} is not in this copy's git history.")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder
