import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from scripted import call, say

from lessonkit import LessonkitError, McpServers, Sandbox, docs_tool, file_tools
from lessonkit.tools.mcp.commands import find_program, split
from lessonkit.tools.mcp.schemas import parameters
from lessonkit.tools.mcp.servers import BUILT_IN, distinct_names

UNRULY = [sys.executable, str(Path(__file__).with_name("unruly_mcp.py"))]


def by_name(servers):
    return {tool.name: tool for tool in servers.tools}


def ends(pid):
    """A killed orphan may stay a zombie, where nothing adopts and collects it."""
    try:
        process = psutil.Process(pid)
        for _ in range(200):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            psutil.wait_procs([process], 0.02)
    except psutil.NoSuchProcess:
        return True
    return False


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


@pytest.fixture
def tools():
    with McpServers([UNRULY]) as servers:
        yield by_name(servers)


def test_the_real_git_and_filesystem_servers_work_side_by_side(needs, project):
    needs(find_program("mcp-server-git") and shutil.which("git"), "pip install mcp-server-git")
    cure = "npm install -g @modelcontextprotocol/server-filesystem"
    needs(find_program("mcp-server-filesystem"), cure)
    root = project({"hours.txt": "Opens at nine.\nCloses at six.\n"})
    subprocess.run(["git", "init", "-q", root], check=True)
    with McpServers(["mcp-server-git", f'mcp-server-filesystem "{root}"']) as servers:
        tools = by_name(servers)
        assert "hours.txt" in tools["git_status"](repo_path=str(root))
        assert tools["read_text_file"](path=str(root / "hours.txt"), head="1") == "Opens at nine."
        assert not tools["read_text_file"].run({"path": str(root / "missing.txt")}).ok
    assert not BUILT_IN & set(tools)
    assert tools["secure-filesystem-server_write_file"].changes and tools["git_commit"].changes
    assert not tools["read_text_file"].changes and not tools["git_status"].changes


ADDER = """
server = Server("adder")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
server.run()
"""
OLD_SDK = "from mcp.server.fastmcp import FastMCP as Server"
NO_INITIALIZE = """
import json, subprocess, sys
real = subprocess.Popen([sys.executable, "-c", sys.argv[1]], stdin=subprocess.PIPE, bufsize=0)
for line in sys.stdin.buffer:
    if (asked := json.loads(line)).get("method") == "initialize":
        error = {"code": -32601, "message": "Method not found"}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "error": error}), flush=True)
    else:
        real.stdin.write(line)
"""


@pytest.mark.slow
def test_a_real_server_on_an_old_sdk_works(needs):
    python = needs(os.getenv("OLD_MCP_PYTHON"), "Set OLD_MCP_PYTHON as .ci/run does.")
    with McpServers([[python, "-c", OLD_SDK + ADDER]]) as servers:
        assert by_name(servers)["add"](a=2, b="3") == "5"


@pytest.mark.slow
def test_a_server_that_speaks_only_the_newest_protocol_works():
    code = "from mcp.server import MCPServer as Server" + ADDER
    with McpServers([[sys.executable, "-c", NO_INITIALIZE, code]]) as servers:
        assert by_name(servers)["add"](a=2, b="3") == "5"


@pytest.mark.parametrize(("windows", "program"), [(True, "npx.cmd"), (False, "npx")])
def test_a_project_s_own_program_is_not_run_by_a_bare_name(project, monkeypatch, windows, program):
    if os.name == "nt" and not windows:
        pytest.skip("Windows runs no program without an ending.")
    root = project(dict.fromkeys(["npx", "npx.bat", "node/npx", "node/npx.cmd"], ""))
    for file in root.rglob("npx*"):
        file.chmod(0o755)
    monkeypatch.chdir(root)
    monkeypatch.setattr("lessonkit.tools.mcp.commands.WINDOWS", windows)
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", str(root / "node")]))
    assert Path(find_program("npx")).samefile(root / "node" / program)
    assert Path(find_program("./npx.bat")).samefile(root / "npx.bat")


def test_the_course_server_keeps_its_state_between_calls(project):
    root = project({"a.py": "x = 1  # TODO: count\n", "logo.png": b"\x89PNG\0\0\0"})
    with McpServers([[sys.executable, "-m", "lessonkit.course.mcp_server", root]]) as servers:
        list_todos, add_todo = servers.tools
        assert (list_todos.changes, add_todo.changes) == (False, True)
        assert not add_todo.run({}).ok
        add_todo(text="oil the chain")
        assert list_todos() == "a.py:1: count\nnew: oil the chain"
    assert list_todos.run({}) == ("Error: The MCP server todos has been closed.", False)


@pytest.mark.parametrize(("flags", "ok"), [([], False), (["--yes"], True)])
def test_ask_calls_a_servers_tool_once_that_is_approved(cli, endpoint, project, home, flags, ok):
    endpoint.play(call("echo", n=1), say("Done."))
    where = ["--project", project({}), "--base-url", endpoint.url, "--json"]
    command = " ".join(f'"{word}"' for word in UNRULY)
    [used] = cli("ask", "Echo.", "--mcp", command, "--mcp-tool", "echo", *where, *flags).json[
        "calls"
    ]
    assert (used["ok"], '{"n": 1}' in used["result"]) == (ok, ok)


@pytest.mark.parametrize(
    ("name", "why"), [("die", "ended unexpectedly"), ("flood", "flooded"), ("chatter", "flooded")]
)
@pytest.mark.slow
def test_a_server_that_fails_gives_a_failed_result_and_starts_again(tools, name, why):
    result = tools[name].run({})
    assert not result.ok and why in result.text
    assert tools["echo"].run({}).ok


@pytest.mark.slow
def test_a_server_that_hangs_is_ended_with_its_children():
    with McpServers([UNRULY], timeout=2) as servers:
        tools = by_name(servers)
        child = int(tools["spawn"]())
        assert "did not answer within 2 seconds" in tools["hang"].run({}).text
        assert ends(child)
        assert tools["echo"].run({}).ok


def test_closing_ends_the_children_of_a_server_that_exits_politely():
    with McpServers([UNRULY]) as servers:
        child = int(by_name(servers)["spawn"]())
    assert ends(child)


def test_servers_that_were_never_closed_end_with_the_program():
    code = (
        "import sys, lessonkit as k; print(k.McpServers([sys.argv[1:]], only='spawn').tools[0]())"
    )
    assert ends(int(subprocess.check_output([sys.executable, "-c", code, *UNRULY])))


def test_results_become_short_text(tools):
    assert len(tools["long"]()) == 20_000
    assert tools["long"]().endswith("100,000 characters. Ask for less.]")
    assert tools["picture"]().splitlines() == [
        "[image left out]",
        "[link to Report: file:///r.md]",
        *["[file:///r.pdf]", "[binary data left out]"],
        *["[note://1]", "Call Ada."],
    ]
    assert not tools["fail"].run({}).ok


def test_a_small_models_arguments_are_forgiven(tools):
    assert not tools["echo"].run({"title": "\ud83d"}).ok
    sent = json.loads(tools["echo"](n="5", title="7", any=None))["arguments"]
    assert sent == {"n": 5, "title": "7"}


def test_schemas_hold_no_bare_true(tools):
    plain = {"n": {"type": "integer"}, "title": {"type": "string"}, "any": {}}
    assert tools["echo"].parameters == {"type": "object", "properties": plain}
    nested = {"anyOf": [True, {"items": False, "default": True}], "additionalProperties": False}
    assert parameters({"$defs": {"a": nested}})["$defs"]["a"] == {
        "anyOf": [{}, {"items": {"not": {}}, "default": True}],
        "additionalProperties": False,
    }


def test_clashing_names_stay_distinct_and_reach_their_own_server():
    with McpServers([[*UNRULY, "first"], [*UNRULY, "second"]], only=["ech*"]) as servers:
        reached = {tool.name: json.loads(tool())["argv"] for tool in servers.tools}
    assert reached == {"unruly_server_echo": ["first"], "unruly_server_echo_2": ["second"]}


def test_a_new_name_never_takes_another_tools(project):
    tools = [("a", "x"), ("b", "x"), ("c", "a_x"), ("read", "file"), ("d", "file"), ("e", "p.q")]
    assert distinct_names(tools) == ["a_x_2", "b_x", "a_x", "read_file_2", "d_file", "p_q"]
    sandbox = Sandbox(project({}))
    assert {tool.name for tool in [*file_tools(sandbox), docs_tool(sandbox)]} <= BUILT_IN


def test_asking_for_an_unknown_tool_lists_the_real_ones():
    with pytest.raises(LessonkitError, match="named ecko.\nChoose from: echo, die"):
        McpServers([UNRULY], only=["ecko"])


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("no-such-mcp-server --token hunter2", "Could not find .*: no-such-mcp-server\n"),
        ('server "half', "quote that is never closed"),
        ([sys.executable, "-c", "import nonesuch"], "did not start.*No module named 'nonesuch'"),
        ([sys.executable, "-c", "while True: print('y')"], "did not start: it flooded"),
    ],
)
def test_a_dead_command_is_one_message_and_stops_the_others(command, why, capfd):
    with pytest.raises(LessonkitError, match=why):
        McpServers([UNRULY, command])
    assert capfd.readouterr().err == ""


def test_a_program_that_never_answers_is_given_up():
    with pytest.raises(LessonkitError, match="did not answer within 0.2 seconds"):
        McpServers([[sys.executable, "-c", "import sys; sys.stdin.read()"]], timeout=0.2)


def test_an_unset_command_is_fine():
    assert McpServers(["", "  "]).tools == []


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r'"C:\Program Files\n.exe" C:\new\a.js', [r"C:\Program Files\n.exe", r"C:\new\a.js"]),
        (r'serve "D:\my files\" \\nas\a', ["serve", "D:\\my files\\", r"\\nas\a"]),
        ("serve 'a b' --tag=#1 $HOME; ls", ["serve", "a b", "--tag=#1", "$HOME;", "ls"]),
    ],
)
def test_commands_split_as_people_mean_them(command, words):
    assert split(command) == words


def test_a_program_with_spaces_in_its_path_needs_no_quotes(project):
    program = project({"my server.cmd": ""}) / "my server.cmd"
    program.chmod(0o755)
    assert split(f"{program} --fast") == [str(program), "--fast"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_file_as_people_save_it(project, encoding):
    arguments = [UNRULY[1], "Café menu für Zoë", 8080]
    mine = {"type": "stdio", "command": UNRULY[0], "args": arguments, "env": {"KEY": "k"}}
    config = {"theme": "dark", "mcpServers": {"mine": mine, "off": {"disabled": True}}}
    text = json.dumps(config, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    root = project({"mcp.json": text.encode(encoding)})
    with McpServers(config=root / "mcp.json") as servers:
        heard = json.loads(by_name(servers)["mine_read_file"]())
    assert (heard["argv"], heard["key"]) == (["Café menu für Zoë", "8080"], "k")


def test_a_server_does_not_inherit_the_users_keys(monkeypatch):
    monkeypatch.setenv("KEY", "secret")
    with McpServers([UNRULY]) as servers:
        assert json.loads(by_name(servers)["echo"]())["key"] is None


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (None, "Could not read"),
        ("", "is not an MCP configuration"),
        ('{"mcpServers": {"a": {"command": "C:\\Users"}}}', "Invalid JSON.*line 1"),
        ('{"tools": {}}', "mcpServers: Field required"),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', "a.args: .* valid list"),
        ('{"mcpServers": {"web": {"url": "localhost"}}}', "web .* URL that is not valid"),
    ],
)
def test_a_bad_config_file_is_explained(project, text, why):
    root = project({} if text is None else {"mcp.json": text})
    with pytest.raises(LessonkitError, match=why):
        McpServers(config=root / "mcp.json")


def test_a_servers_result_is_masked_and_it_is_never_sent_a_mask():
    with McpServers([UNRULY]) as servers:
        echo = by_name(servers)["echo"]
        assert "me:<masked>@db" in echo.run({"title": "postgres://me:hunter2@db"}).text
        assert "stands for a credential" in echo.run({"title": "password: <masked-1>"}).text
