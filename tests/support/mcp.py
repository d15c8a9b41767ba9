"""The protocol makers' own programs from npm, where `.ci/run` installs them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

MODULES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "branchline-ci" / "mcp" / "node_modules"


def node():
    if not (shutil.which("node") and MODULES.is_dir()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run the `npm install` line of .ci/run first.")
    return shutil.which("node")


def typescript_call(**call):
    command = [node(), str(Path(__file__).with_name("mcp_client.cjs")), json.dumps(call)]
    done = subprocess.run(command, env=os.environ | {"NODE_PATH": str(MODULES)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def everything():
    """The entry for server-everything, on standard input and output."""
    script = MODULES / "@modelcontextprotocol" / "server-everything" / "dist" / "index.js"
    return {"command": node(), "args": [str(script), "stdio"]}
