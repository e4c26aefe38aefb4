"""An MCP server for the grader. Given a version, it has no handshake. Otherwise it needs one."""

import json
import sys
from typing import Any

JOB = {"type": "object", "properties": {"job": {"type": "string"}}, "required": ["job"]}
TOOLS = [
    {"name": "repair_price", "inputSchema": JOB, "annotations": {"readOnlyHint": True}},
    {"name": "close_up", "description": "Close the shop.", "inputSchema": {"type": "object"}},
]


def result_of(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "workshop", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        first = params.get("cursor") != "page-2"
        return {"tools": TOOLS[:1], "nextCursor": "page-2"} if first else {"tools": TOOLS[1:]}
    job = params.get("arguments", {}).get("job")
    text = {None: "Closed.", "gears": "27 euros"}.get(job)
    return {"content": [{"type": "text", "text": text or "It has no price."}], "isError": not text}


def serve(versions: list[str]) -> None:
    greeted = False
    for message in map(json.loads, sys.stdin):
        greeted = greeted or message["method"] == "notifications/initialized"
        if "id" not in message:
            continue
        answer = {"jsonrpc": "2.0", "id": message["id"]}
        method, params = message["method"], message.get("params", {})
        meta = {key.rpartition("/")[2]: value for key, value in params.get("_meta", {}).items()}
        modern = meta.get("protocolVersion") in versions and "clientCapabilities" in meta
        if versions and (method == "initialize" or not modern):
            about = {"supported": versions, "requested": params.get("protocolVersion", "")}
            answer["error"] = {"code": -32022, "message": "Unsupported version.", "data": about}
        elif versions or greeted or method == "initialize":
            answer["result"] = result_of(method, params)
        else:
            answer["error"] = {"code": -32600, "message": "The handshake comes first."}
            print("The workshop server: the handshake comes first.", file=sys.stderr)
        note = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": "Busy."}}
        print(json.dumps(note), json.dumps(answer), sep="\n", flush=True)


if __name__ == "__main__":
    serve(sys.argv[1:])
