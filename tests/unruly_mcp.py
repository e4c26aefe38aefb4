"""An MCP server that misbehaves on request. Written without the SDK, so it starts at once."""

import json
import os
import subprocess
import sys
import time

NAMES = ["echo", "die", "hang", "flood", "chatter", "long", "spawn", "fail", "picture", "read_file"]
PROPERTIES = {"n": {"type": "integer"}, "title": {"type": "string", "title": "T"}, "any": True}


def call(name, arguments):
    if name == "die":
        os._exit(1)
    while name == "hang":
        time.sleep(1)
    while name in ("flood", "chatter"):
        sys.stdout.write("x" * 65536 if name == "flood" else "y\n" * 1000)
    if name == "picture":
        link = {"type": "resource_link", "name": "Report", "uri": "file:///r.md"}
        binary = {"type": "resource", "resource": {"uri": "file:///r.pdf", "blob": "AAAA"}}
        note = {"type": "resource", "resource": {"uri": "note://1", "text": "Call Ada."}}
        return {
            "content": [
                {"type": "image", "data": "AAAA", "mimeType": "image/png"},
                link,
                binary,
                note,
            ]
        }
    text = json.dumps({"arguments": arguments, "argv": sys.argv[1:], "key": os.getenv("KEY")})
    if name == "spawn":
        text = str(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"]).pid)
    text = "z" * 100_000 if name == "long" else text
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def answer(method, params):
    if method == "initialize":
        about = {"name": "unruly server", "version": "1"}
        agreed = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
        return {"result": agreed | {"serverInfo": about}}
    if method == "tools/list":  # Two pages, and a cursor that never ends.
        names = NAMES[5:] if params.get("cursor") else NAMES[:5]
        schema = {"type": "object", "properties": PROPERTIES}
        tools = [{"name": name, "inputSchema": schema} for name in names]
        tools += json.loads(os.getenv("MORE_TOOLS", "[]"))
        return {"result": {"tools": tools, "nextCursor": "again"}}
    if method == "tools/call":
        return {"result": call(params["name"], params.get("arguments"))}
    return {"error": {"code": -32601, "message": "Method not found"}}


print("A greeting that is not JSON", flush=True)
print("noise" * 100_000, file=sys.stderr, flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
