"""Small agents, and the simulator's scripted replies to drive them."""

import json
from itertools import pairwise


def agent(*steps, outputs=None, edges=None, inputs=None):
    """The steps in a row, with one Text output from the last, unless told otherwise. Outputs are formats by step."""
    flow = [step["id"] for step in steps if "tool_of" not in step]
    outputs = [(flow[-1], "text")] if outputs is None else outputs
    edges = pairwise(flow) if edges is None else edges
    return {
        "format": 1,
        "name": "Test",
        "inputs": [{"name": name, "type": kind} for name, kind in (inputs or {}).items()],
        "steps": list(steps),
        "edges": [dict(zip(("from", "to", "path"), edge, strict=False)) for edge in edges],
        "outputs": [{"name": f"{step} {kind}", "format": kind, "from": step} for step, kind in outputs],
    }


def writer(id="write", **settings):
    return {"id": id, "type": "agent", "prompt": "Write."} | settings


def question(id="ask", **settings):
    return {"id": id, "type": "question", "prompt": "Well?"} | settings


def branch(id, *paths, **settings):
    """A path is a name, or a name with its rule or its description."""
    written = [
        {"name": path} if isinstance(path, str) else {"name": path[0], _kind_of(path[1]): path[1]} for path in paths
    ]
    return {"id": id, "type": "branch", "paths": written} | settings


def _kind_of(condition):
    return "description" if isinstance(condition, str) else "when"


def rule(left, op="==", right=None):
    return {"left": left, "op": op, "right": right}


def says(text):
    return {"text": text if isinstance(text, str) else json.dumps(text)}


def calls(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def saves(name="memo.docx", content="# Memo\n\nAll is well."):
    return calls("save_file", name=name, content=content)


def last_told(simulator):
    """The last message of the last request."""
    return simulator.requests()[-1]["messages"][-1]["content"]
