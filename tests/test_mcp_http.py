"""MCP servers at a URL. Each one here listens on loopback."""

import json
import logging
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lessonkit import LessonkitError, McpServers
from lessonkit.tools.mcp.config import from_config

KEY = "plum-and-pear"
HEADER = ["--header", f"Authorization: Bearer {KEY}"]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body="", kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.send(405)

    do_DELETE = do_GET

    def do_POST(self):
        server, given = self.server, self.headers["Authorization"]
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if server.answer:
            return self.send(*server.answer)
        if given != f"Bearer {KEY}":
            return self.send(401)
        if self.headers.get("Mcp-Session-Id", server.session) != server.session:
            return self.send(404)
        if "id" not in asked:
            return self.send(202)
        about = {"name": "far", "version": "1"}
        schema = {"properties": {"key": {"type": "string", "default": KEY}}}
        tools = [{"name": "echo", "description": given, "inputSchema": schema}, {"name": "bad"}]
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        said = asked.get("params", {}).get("arguments") or {}
        time.sleep(said.get("sleep", 0))
        text = f"You are {KEY}." * said.get("times", 1)
        result = {
            "initialize": hello | {"serverInfo": about},
            "tools/list": {"tools": tools},
            "tools/call": {"content": [{"type": "text", "text": text}], "isError": "fail" in said},
        }[asked["method"]]
        body = json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result})
        if server.events:
            return self.send(200, f"event: message\ndata: {body}\n\n", "text/event-stream")
        return self.send(200, body)


@pytest.fixture
def far():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.events, server.session = None, False, "1"
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def dead():
    """An address that this test holds, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize("events", [False, True])
def test_a_key_is_sent_past_the_proxy_and_never_comes_back(far, dead, monkeypatch, caplog, events):
    far.events = events
    caplog.set_level(logging.DEBUG)
    for name, value in {"HTTP_PROXY": dead, "NO_PROXY": "", "no_proxy": "", "MINE": KEY}.items():
        monkeypatch.setenv(name, value)
    with McpServers([far.url + " -H 'Authorization: Bearer ${MINE}'"]) as servers:
        [echo] = servers.tools
        assert echo() == "You are <masked>." and "bad of far is skipped" in servers.notes[0]
        assert echo.run({"fail": 1}) == ("Error: You are <masked>.", False)
        assert KEY not in json.dumps(echo.schema) + caplog.text


@pytest.mark.parametrize("key", ["url", "serverUrl", "httpUrl"])
def test_a_file_as_each_client_writes_it(project, monkeypatch, key):
    monkeypatch.setenv("API_KEY", f"{KEY}\n")
    headers = {"A": "Bearer ${input:api-key}", "B": "${env:API_KEY}", "C": True}
    entry = {key: "http://localhost:${UNSET_HERE:-1}/mcp", "headers": headers}
    [found], _ = from_config(project({"a.json": json.dumps({"servers": {"a": entry}})}) / "a.json")
    assert found.url == "http://localhost:1/mcp" and KEY not in repr(found)
    assert found.headers == {"A": f"Bearer {KEY}", "B": KEY, "C": "true"}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((401,), r"refused access \(HTTP 401\).\nCheck its key"),
        ((405,), "HTTP 405.\n.*not the older SSE"),
        ((503,), "HTTP 503.\n.*is running"),
        ((200, "<html>", "text/html"), "did not answer in MCP"),
        ((200, f'"{KEY}'), "did not answer in MCP"),
    ],
)
def test_a_failed_start_says_what_to_do(far, capfd, caplog, answer, words):
    far.answer = answer
    with pytest.raises(LessonkitError, match=words) as raised:
        McpServers([[f"{far.url}?key=fig", *HEADER]])
    said = str(raised.value) + capfd.readouterr().err + caplog.text
    assert KEY not in said and "fig" not in said and "Traceback" not in said


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ([], "could not be reached"),
        (["--header"], "Only headers"),
        (["--header", KEY], "Only headers"),
        (["--header", f"A: {KEY}\nB"], "can't be sent"),
        (["--header", "A: ${UNSET_HERE}"], "variable UNSET_HERE"),
    ],
)
def test_a_dead_server_and_bad_headers(dead, rest, words):
    with pytest.raises(LessonkitError, match=words) as raised:
        McpServers([[dead, *rest]])
    assert KEY not in str(raised.value)


def test_a_files_server_that_refuses_is_skipped_unless_it_is_the_only_one(far, project):
    def servers(**entries):
        return McpServers(config=project({"a.json": json.dumps({"servers": entries})}) / "a.json")

    good = {"url": far.url, "headers": {"Authorization": f"Bearer {KEY}"}}
    with servers(locked={"url": far.url}, good=good) as both:
        assert len(both.tools) == 1 and "locked refused access" in both.notes[0]
    with pytest.raises(LessonkitError, match="401"):
        servers(locked={"url": far.url})


@pytest.mark.slow
def test_calls_go_on_after_a_lost_session_a_flood_and_a_silence(far):
    with McpServers([[far.url, *HEADER]], timeout=2) as servers:
        [echo] = servers.tools
        far.session = "2"
        assert echo.run({}).ok
        assert "flooded" in echo.run({"times": 300_000}).text
        assert "within 2 seconds" in echo.run({"sleep": 3}).text
        assert echo.run({}).ok


@pytest.mark.slow
def test_the_courses_server_on_the_real_sdk(project):
    root = project({"a.py": "# TODO: count\n"})
    command = [sys.executable, "-m", "lessonkit.course.mcp_server", root, "--http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, key = process.stdout.readline().split()
            with pytest.raises(LessonkitError, match="401"):
                McpServers([url])
            with McpServers([[url, "-H", f"Authorization: Bearer {key}"]]) as servers:
                assert servers.tools[0]() == "a.py:1: count"
                process.kill()
                process.wait()
                assert "could not be reached" in servers.tools[0].run({}).text
        finally:
            process.kill()
