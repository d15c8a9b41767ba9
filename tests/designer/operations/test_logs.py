import json
import logging
from pathlib import PurePosixPath

from designer.operations.logs import JsonLine


def test_a_json_line_has_the_documented_fields_and_the_traceback():
    fields = {
        "name": "runs.engine",
        "levelname": "ERROR",
        "msg": "Failed %s",
        "args": ("é",),
        "created": 0,
        "process": 7,
    }
    more = {"exc_info": (ValueError, ValueError("no"), None), "request": object(), "file": PurePosixPath("/a")}
    assert json.loads(JsonLine().format(logging.makeLogRecord(fields | more))) == {
        "at": "1970-01-01T00:00:00.000+00:00",
        "level": "error",
        "logger": "runs.engine",
        "process": 7,
        "message": "Failed é",
        "file": "/a",
        "traceback": "ValueError: no",
    }
