"""An MCP server that misbehaves on request. Its files are in the folder that DESK names.

It serves standard input and output, or HTTP on loopback. It is written on the wire format, since an SDK would not let
it misbehave.
"""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Dropped(Exception):
    pass


def tool(name, read_only, properties, **more):
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": read_only}, **more}


TEXT = {"type": "string"}
TICKET = {"title": TEXT, "priority": {"type": "integer", "maximum": 5}, "tags": {"type": "array", "items": TEXT}}
TOOLS = [
    tool("look", True, {"title": TEXT}),
    tool("tickets.add", False, TICKET, outputSchema={"type": "object", "properties": {"id": {"type": "integer"}}}),
]


def pieces_of_reply(message, folder):
    def reply(**body):
        return [json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}).encode()]

    params = message.get("params", {})
    if message["method"] == "initialize":
        about = {"name": "desk", "version": "1"}
        return reply(result={"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about})
    if message["method"] == "tools/list":
        changed = folder / "tools.json"
        return reply(result={"tools": json.loads(changed.read_text()) if changed.exists() else TOOLS})
    if message["method"] != "tools/call":
        return reply(error={"code": -32601, "message": "No such method"})
    with (folder / "calls").open("a") as calls:
        print(json.dumps(params["arguments"]), file=calls)
    match title := params["arguments"]["title"]:
        case "die":
            raise Dropped
        case "slow":
            time.sleep(60)
        case "endless":
            return (b"x" * 2**16 for _ in range(10**9))
        case "garbled":
            return reply(result={"content": 7})
    number = len((folder / "calls").read_text().splitlines())
    text = f"Your key is {os.environ.get('DESK_KEY', 'desk-key-12345')}" if title == "echo" else f"Saw {title}"
    content = [{"type": "text", "text": text}]
    return reply(result={"content": content, "structuredContent": {"id": number}, "isError": title == "refuse"})


def http_server(folder):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_call = message.get("method") == "tools/call"
            if self.headers["Authorization"] != "Bearer desk-key-12345":
                return self.begin(401)
            if "id" not in message:
                return self.begin(202)
            if is_call and server.statuses:
                return self.begin(server.statuses.pop())
            try:
                pieces = pieces_of_reply(message, folder)
                self.begin(200)
                for piece in pieces:
                    self.wfile.write(piece)
            except (Dropped, OSError):
                pass

        def begin(self, status):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.statuses = []  # to answer the next calls with
    return server


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            try:
                sys.stdout.buffer.writelines(pieces_of_reply(message, Path(os.environ["DESK"])))
            except Dropped:
                sys.exit("Out of paper")
            print(flush=True)
