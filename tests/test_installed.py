"""Installed outside the checkout, Branchline runs the main job and serves its pages."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.server import ROOT, Server, environment

pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH.")
UNREACHABLE = re.compile(r"error sending request|network was disabled|Network connectivity is disabled")


def uv(*arguments):
    done = subprocess.run(["uv", "--quiet", *map(str, arguments)], cwd=ROOT, stderr=subprocess.PIPE, text=True)
    if done.returncode and UNREACHABLE.search(done.stderr) and not os.environ.get("CI"):
        pytest.skip("uv can't reach its package index.")
    assert done.returncode == 0, done.stderr


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not ((ROOT / ".git").exists() and shutil.which("git")):
        pytest.skip("This is not a git checkout, or git is not on PATH.")
    if subprocess.check_output(["git", "rev-parse", "--is-shallow-repository"], cwd=ROOT, text=True).strip() == "true":
        pytest.skip("uv can't install from a shallow clone.")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_demo_and_serves_its_pages(source, tmp_path, simulator):
    simulator()
    venv, home, locked = tmp_path / "venv", tmp_path / "home", tmp_path / "locked.txt"
    uv("venv", "--python", sys.executable, venv)
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "--output-file", locked)
    uv("pip", "install", "--python", venv, "--constraints", locked, source(tmp_path))
    branchline = [str(venv / ("Scripts" if os.name == "nt" else "bin") / "branchline")]

    printed = subprocess.check_output([*branchline, "demo", "--json"], cwd=tmp_path, env=environment(home))
    result = json.loads(printed)
    assert (result["status"], result["outputs"][0]["data"]["rows"]) == ("completed", 16)

    server = Server(home, "", program=branchline).start()
    try:
        page = server.http.get(server.link)
        assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', page.text)
        assert "Review sentiment" in page.text
        assert {asset.rpartition(".")[2] for asset in assets} >= {"css", "js"}
        assert [asset for asset in assets if not server.http.get(server.url + asset).ok] == []
    finally:
        server.stop()
