"""MCP files as people write them for other programs, odd tools, and loose arguments."""

import json
import os
import sys
from pathlib import Path

import pytest
from scripted import call

from lessonkit import Agent, LessonkitError, McpServers, tool
from lessonkit.model.schemas import simplified
from lessonkit.tools.mcp.config import from_config
from lessonkit.tools.mcp.schemas import coerce, parameters

UNRULY = str(Path(__file__).with_name("unruly_mcp.py"))
ENTRY = '{"a": {"command": "run", "args": ["http://localhost/*x*/", "a,]"]}}'


@pytest.fixture
def read(project):
    def launches(text, name="mcp.json", **files):
        text = text if isinstance(text, str) else json.dumps({"servers": text})
        return from_config(project({name: text, **files}) / name)

    return launches


@pytest.mark.parametrize(
    "text",
    [
        f'{{"mcpServers": {ENTRY}}}',
        f'{{"inputs": [], "servers": {ENTRY}}}',
        f'{{"editor.tabSize": 2, "mcp": {{"servers": {ENTRY}}}}}',
        f'// In C:\\Users, "mine\n{{/* two\nlines */ "servers": {ENTRY}, // last\n}}',
    ],
)
def test_keys_comments_and_trailing_commas(read, text):
    [server], notes = read(text)
    assert (server.name, server.args, notes) == ("a", ["http://localhost/*x*/", "a,]"], [])


def test_variables(read, project, monkeypatch):
    monkeypatch.setenv("MINE", "plum")
    monkeypatch.setenv("API_KEY", "key")
    args = ["${MINE}", "${env:MINE}", "${UNSET_HERE:-pear}", "${input:api-key}", "${OWN}"]
    args += ["${workspaceFolder}${/}src", "${userHome}"]
    env = {"OWN": "${MINE}", "ON": True, "PORT": 80, "GONE": None}
    entry = {"command": "run", "args": args, "env": env, "envFile": ".env"}
    [server], _ = read({"a": entry}, ".vscode/mcp.json", **{".env": "\ufeffB='b c'\r\nON=no\r\n"})
    assert server.args[:5] == ["plum", "plum", "pear", "key", "${OWN}"]
    assert server.args[5:] == [f"{project({})}{os.sep}src", str(Path.home())]
    assert server.env == {"OWN": "plum", "ON": "true", "PORT": "80", "B": "b c"}


def test_a_whole_command_line_as_the_command(read):
    [server], _ = read({"a": {"command": "no-such-runner -y 'my server'"}})
    assert (server.command, server.args) == ("no-such-runner", ["-y", "my server"])


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"type": "http"}, "has no command"),
        ({"type": "sse", "url": "http://localhost/sse"}, "not the older SSE"),
        ({"command": "run", "env": {"UNSET_HERE": "${UNSET_HERE}"}}, "variable UNSET_HERE"),
        ({"command": "run", "envFile": "none.env"}, "none.env"),
    ],
)
def test_a_server_that_cannot_start_is_skipped_unless_it_is_the_only_one(read, entry, why):
    [server], [note] = read({"bad": entry, "good": {"command": "run"}})
    assert server.name == "good" and why in note
    with pytest.raises(LessonkitError, match=why):
        read({"bad": entry})


def test_a_tool_with_a_bad_schema_is_skipped_with_a_note(project, capsys):
    bad = [None, "text", {"type": "array"}, {"properties": ["a"]}, {"properties": {"a": "string"}}]
    bad += [{"properties": {"a": {"type": "str"}}}]
    odd = [{}, {"properties": None, "required": None}, {"properties": {"a": {"$ref": "#/none"}}}]
    more = [{"name": f"bad{n}", "inputSchema": schema} for n, schema in enumerate(bad)]
    more += [{"name": f"odd{n}", "inputSchema": s, "outputSchema": 1} for n, s in enumerate(odd)]
    entry = {"command": sys.executable, "args": [UNRULY], "env": {"MORE_TOOLS": json.dumps(more)}}
    config = project({"mcp.json": json.dumps({"servers": {"a": entry}})}) / "mcp.json"
    with McpServers(config=config, only=["echo", "odd*"]) as servers:
        assert sorted(each.name for each in servers.tools) == ["echo", "odd0", "odd1", "odd2"]
        assert all(each.run({}).ok for each in servers.tools)
    assert [note.split()[2] for note in servers.notes] == [f"bad{n}" for n in range(len(bad))]
    assert capsys.readouterr().err.splitlines() == servers.notes


STRINGS = {"type": "array", "items": {"type": "string"}}


@pytest.mark.parametrize(
    ("schema", "sent", "mended"),
    [
        (STRINGS, '["a", "b"]', ["a", "b"]),
        (STRINGS, "a", ["a"]),
        (STRINGS, [1], ["1"]),
        ({"type": "boolean"}, "False", False),
        ({"type": "integer"}, "5.0", 5),
        ({"type": "integer"}, True, True),
        ({"type": "integer"}, "five", "five"),
        ({"type": "string"}, 7, "7"),
        ({"type": ["integer", "string"]}, "007", "007"),
        ({"anyOf": [{"type": "null"}, STRINGS]}, "['a']", ["a"]),
        ({"anyOf": [{"type": "null"}, STRINGS]}, None, None),
        ({"$ref": "#/$defs/node"}, '{"n": "1", "next": {"n": null}}', {"n": 1, "next": {}}),
        ({"$ref": "#/$defs/circle"}, "1", "1"),
    ],
)
def test_arguments_take_their_schemas_type(schema, sent, mended):
    node = {"type": "object", "properties": {"n": {"type": "integer"}, "next": schema}}
    types = {"node": node, "circle": {"$ref": "#/$defs/circle"}}
    whole = parameters({"properties": {"a": schema}, "$defs": types})
    assert json.dumps(coerce({"a": sent}, whole)) == json.dumps({"a": mended})


def test_a_result_fits_the_models_page(endpoint):
    endpoint.play(call("long"))
    with McpServers([[sys.executable, UNRULY]], only="long") as servers:
        agent = Agent(endpoint.model(), servers.tools, approve=lambda use: True)
        [use] = agent.run("Go.").calls
    assert len(use.result) == agent.model.page < 20_000
    assert use.result.endswith("100,000 characters. Ask for less.]")


def test_a_schema_loses_only_what_servers_refuse():
    optional = {"anyOf": [{"not": {}}, {"type": "string", "format": "uri", "pattern": "^(?!x)"}]}
    names = {"not": optional, "format": {"oneOf": [{"format": "date"}]}, "pattern": True}
    assert simplified({"properties": names})["properties"] == {
        "not": {"anyOf": [{"type": "string"}]},
        "format": {"anyOf": [{"format": "date"}]},
        "pattern": True,
    }


@pytest.mark.parametrize("mode", ["native", "schema"])
def test_a_path_is_sent_as_a_plain_string(endpoint, mode):
    @tool
    def size(file: Path) -> int:
        """Measure a file."""

    endpoint.model(mode).chat([{"role": "user", "content": "Hello"}], [size])
    assert "format" in size.parameters["properties"]["file"]
    assert '"format"' not in json.dumps(endpoint.requests)
