"""`lessonkit ask`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from lessonkit.cli import options
from lessonkit.cli.output import emit, note
from lessonkit.cli.running import Live, calls_of, show_doubts, show_sources
from lessonkit.cli.waiting import Waiting
from lessonkit.errors import LessonkitError

if TYPE_CHECKING:
    from lessonkit.agent.run import Run, ToolUse


def ask(
    question: Annotated[str, Argument(help="What you want to know about the project.")],
    project: options.Project = Path(),
    mcp: options.Mcp = None,
    mcp_config: options.McpConfig = None,
    mcp_tool: options.McpTool = None,
    yes: options.Yes = False,
    memory: options.Memory = None,
    save: options.Save = None,
    base_url: options.BaseUrl = None,
    model: options.ModelName = None,
    max_steps: options.MaxSteps = 8,
    tool_mode: options.ToolMode = "auto",
    as_json: options.Json = False,
    strategy: options.Strategy = None,
    file: options.Files = None,
    time_limit: options.TimeLimit = None,
) -> None:
    """Answer a question about a project, and name the lines that the answer rests on."""
    from lessonkit.agent.memory import Memory
    from lessonkit.jobs import ask as job
    from lessonkit.project.sandbox import Sandbox

    if not question.strip():
        raise LessonkitError("The question is empty.", 'Try: lessonkit ask "What does it do?"')
    root, notes = Sandbox(project).root, None if memory is None else Memory(memory)
    files = options.read_files(file, root)
    chosen = options.open_model(model, base_url, tool_mode)
    with options.mcp_tools(mcp, mcp_config, mcp_tool, project) as tools, Waiting() as waiting:
        live = Live(waiting, quiet=as_json)
        waiting("Recalling the conversation" if notes else "")
        run = job.ask(
            question,
            root,
            chosen,
            tools=tools,
            max_steps=max_steps,
            approve=lambda use: yes or _ask_user(use, waiting),
            strategy=strategy or (None if tool_mode == "auto" else "loop"),
            files=files,
            history=() if notes is None else notes.recall(chosen),
            time_limit=time_limit,
            watch=live.watch,
            listen=live.listen,
            progress=waiting,
        )
        live.end_line()
    (_emit if as_json else show_sources)(run)
    if run.searched:
        note(run.searched)
    show_doubts(run)
    try:
        if notes is not None and run.answer:
            notes.remember(run)
        if save:
            run.save(save)
    except LessonkitError as error:  # The answer is out, so stdout must get nothing more.
        note(str(error))
        raise Exit(2) from error
    raise Exit({"answered": 0, "error": 2}.get(run.stop, 1))


def _emit(run: "Run") -> None:
    about = run.model_dump(include={"answer", "stop", "model", "error", "sources", "warnings"})
    emit(about | {"calls": calls_of(run)})


def _ask_user(use: "ToolUse", waiting: Waiting) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        note(f"{use.name} may change something, and there is no one to ask. --yes allows it.")
        return False
    waiting("")
    note(f"The model wants to run {use}\nThis may change something. Allow it? [y/N]")
    allowed = sys.stdin.readline().strip().lower() in ("y", "yes")
    waiting("Running the tool")
    return allowed
