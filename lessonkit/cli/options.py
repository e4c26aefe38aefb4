"""Options that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from lessonkit.cli.output import note
from lessonkit.cli.waiting import Waiting
from lessonkit.errors import LessonkitError
from lessonkit.project.text import MAX_FILE_BYTES, text_of, without_terminal_codes

if TYPE_CHECKING:
    from lessonkit.confine import Confinement
    from lessonkit.model.chat import Model
    from lessonkit.tools.tool import Tool

Project = Annotated[Path, Option("--project", metavar="DIR", help="The project's folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
BaseUrl = Annotated[
    str | None,
    Option("--base-url", metavar="URL", help="A server such as Ollama, llama.cpp or vLLM."),
]
ModelName = Annotated[
    str | None,
    Option("--model", metavar="NAME", help="That server's model, or a Foundry or GGUF model."),
]
MaxSteps = Annotated[int, Option("--max-steps", min=1, help="The most replies to ask for.")]
ToolMode = Annotated[
    Literal["auto", "native", "prompt", "schema"],
    Option("--tool-mode", help="How tools are offered to the model."),
]
Strategy = Annotated[
    Literal["guided", "loop"] | None,
    Option(
        "--strategy",
        help="loop: the model has tools. guided, the default under 3B: it starts without them.",
    ),
]
TimeLimit = Annotated[
    float | None, Option("--time-limit", metavar="S", min=0.1, max=1e6, help="Seconds to work for.")
]
Files = Annotated[
    list[str] | None,
    Option("--file", metavar="PATH", help="Show the model this file, or - for standard input."),
]
Mcp = Annotated[
    list[str] | None,
    Option("--mcp", metavar="COMMAND", help="An MCP server's command or URL. Repeat for more."),
]
McpConfig = Annotated[
    Path | None,
    Option("--mcp-config", metavar="FILE", help="Start the servers in an MCP settings file."),
]
McpTool = Annotated[
    list[str] | None,
    Option("--mcp-tool", metavar="NAME", help="Offer only this MCP tool. Repeat for more."),
]
Yes = Annotated[
    bool, Option("--yes", help="Approve every call of a tool that may change something.")
]
Memory = Annotated[
    str | None, Option("--memory", metavar="NAME", help="Go on with the conversation of this name.")
]
Python = Annotated[
    str | None,
    Option("--python", metavar="PATH", help="The Python for the tests. Default: the project's."),
]
Allow = Annotated[
    list[Path] | None,
    Option("--allow", metavar="PATH", help="Let confined code read and write there too."),
]
AllowNetwork = Annotated[
    bool, Option("--allow-network", help="Let confined code reach other programs and hosts.")
]
PassEnv = Annotated[
    list[str] | None,
    Option("--pass-env", metavar="NAME", help="Give confined code this environment variable."),
]
Save = Annotated[Path | None, Option("--save", metavar="FILE", help="Save the run's record.")]


def open_model(model: str | None, base_url: str | None, tool_mode: str = "auto") -> "Model":
    """The chosen model, announced. It never falls back to the practice endpoint."""
    with Waiting() as waiting:
        waiting("Starting the model")
        from lessonkit.model.choosing import real_model

        chosen = real_model(model, base_url, tool_mode)
    note(f"Model: {chosen.label}")
    return chosen


def confinement(
    allow: list[Path] | None, network: bool, pass_env: list[str] | None, project: Path
) -> "Confinement":
    """What the options allow. A path starts from here, or else from the project."""
    from lessonkit.confine import Confinement

    paths = (path.expanduser() for path in allow or [])
    return Confinement([p if p.exists() else project / p for p in paths], network, pass_env or [])


@contextmanager
def mcp_tools(
    commands: list[str] | None, config: Path | None, only: list[str] | None, project: Path
) -> Iterator[list["Tool"]]:
    """The tools of the MCP servers that the options name, which run until the block ends."""
    if not (commands or config or only):
        yield []
        return
    with ExitStack() as stack:
        with Waiting() as waiting:
            waiting("Starting the MCP servers")
            from lessonkit.tools.mcp import McpServers

            servers = McpServers(commands or (), config, only or (), project=project)
            stack.enter_context(servers)
        yield list(servers.tools)


def read_files(names: list[str] | None, project: Path) -> dict[str, str]:
    """The text of each `--file`, by name. A path starts from here, or else from the project."""
    texts = {}
    for name in dict.fromkeys(names or []):
        if name == "-":
            name, data = "stdin", sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            path = Path(name) if Path(name).exists() else project / name
            if not path.exists() or path.is_dir():
                raise LessonkitError(f"There is no file {name}.", "Give --file a text file's path.")
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
            if path.resolve().is_relative_to(project):
                name = path.resolve().relative_to(project).as_posix()
        if len(data) > MAX_FILE_BYTES or not (text := text_of(data)):
            cure = "Give --file a text file that isn't empty, and is under 10 MB."
            raise LessonkitError(f"The model can't be shown {name}.", cure)
        texts[name] = without_terminal_codes(text)
    return texts
