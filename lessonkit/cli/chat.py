"""`lessonkit chat`."""

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from lessonkit.cli import options
from lessonkit.cli.output import emit, note
from lessonkit.cli.running import calls_of
from lessonkit.cli.waiting import Waiting
from lessonkit.errors import LessonkitError

if TYPE_CHECKING:
    from lessonkit.agent.memory import Memory
    from lessonkit.jobs.chat import Chat


def chat(
    project: options.Project = Path(),
    tools: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Offer a Python file's @tool functions.")
    ] = None,
    yes: Annotated[
        bool, Option("--yes", help="Approve every change, command and call. Commands run confined.")
    ] = False,
    memory: options.Memory = None,
    resume: Annotated[
        bool, Option("--continue", "-c", help="Go on with this project's last conversation.")
    ] = False,
    keep: Annotated[
        bool, Option(help="Keep the messages and answers, for a later --continue.")
    ] = True,
    file: Annotated[
        list[str] | None, Option(metavar="PATH", help="Show the model this file, as /add does.")
    ] = None,
    mcp: options.Mcp = None,
    mcp_config: options.McpConfig = None,
    mcp_tool: options.McpTool = None,
    save: options.Save = None,
    strategy: options.Strategy = None,
    python: options.Python = None,
    test_command: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Run the tests with this from now on. `auto` forgets it."),
    ] = None,
    new_test: Annotated[
        bool, Option(help="If no test shows that a change works, have the model write one.")
    ] = True,
    allow: options.Allow = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    base_url: options.BaseUrl = None,
    model: options.ModelName = None,
    max_steps: options.MaxSteps = 20,
    time_limit: options.TimeLimit = None,
    tool_mode: options.ToolMode = "auto",
    as_json: options.Json = False,
) -> None:
    """Talk about a project, and change it. You approve each change.

    You also approve each command that does more than look, and it then runs with your rights.
    Under --yes, a rule or "always", it is confined.
    """
    from lessonkit.jobs.chat import Chat
    from lessonkit.project.sandbox import Sandbox
    from lessonkit.tools.loading import tools_in

    if "-" in (file or []):
        raise LessonkitError(
            "A chat reads its messages from standard input.", "Give --file a path."
        )
    root = Sandbox(project).root
    notes = _memory(root, memory, resume, keep)
    files = options.read_files(file, root)
    confinement = options.confinement(allow, allow_network, pass_env, root)
    with (
        redirect_stdout(sys.stderr if as_json else sys.stdout),
        options.mcp_tools(mcp, mcp_config, mcp_tool, project) as served,
        Waiting() as waiting,
    ):
        own = [tool for path in tools or [] for tool in tools_in(path)]
        chosen = options.open_model(model, base_url, tool_mode)
        waiting("Recalling the conversation" if memory or resume else "")
        talk = Chat(
            root,
            chosen,
            tools=[*own, *served],
            strategy=strategy or (None if tool_mode == "auto" else "loop"),
            memory=notes,
            max_steps=max_steps,
            time_limit=time_limit,
            python=python,
            confinement=confinement,
            test_command=test_command,
            new_test=new_test,
        )
        talk.tool_mode = tool_mode
        waiting("")
        _show_files(talk, files)
        status = _converse(talk, waiting, yes, save)
    if as_json:
        fields = {"answer", "stop", "error", "sources", "warnings", "proof"}
        turns = [
            run.model_dump(include=fields)
            | {"calls": calls_of(run), "steps": [step.model_dump() for step in run.plan]}
            for run in talk.runs
        ]
        about = {"model": talk.model.label, "confinement": confinement.level}
        emit(about | {"turns": turns, "diff": talk.changes.chat_patch().diff()})
    raise Exit(status)


def _memory(root: Path, name: str | None, resume: bool, keep: bool) -> "Memory | None":
    """Where the turns are kept: under a name, as the project's last conversation, or nowhere."""
    from lessonkit.agent.last_conversation import LastConversation
    from lessonkit.agent.memory import Memory

    if resume and (name is not None or not keep):
        cause = "--continue goes on with the project's last conversation, and adds to it."
        raise LessonkitError(cause, "Give it without --memory and --no-keep.")
    if name is not None:
        return Memory(name)
    last = LastConversation(root, resume)
    if turns := last.turns():
        ending = turns[-1].answer.rpartition("\n\n")[2]  # After a change: its files and its proof.
        question, answer = shorten(turns[-1].question, 200), shorten(ending, 400)
        note(f"Going on after turn {len(turns)}, of {turns[-1].time}:")
        note(f"  You: {question}\n  Answer: {answer}")
    elif resume:
        note("This project has no conversation to continue, so this is a new one.")
    elif keep and not last.all.exists():
        note("Messages and answers are kept for --continue, until /clear. --no-keep keeps none.")
    return last if keep else None


def _show_files(talk: "Chat", files: dict[str, str]) -> None:
    """A file in the project is added. Any other is shown once, with the first message."""
    from lessonkit.project.masking import masked

    talk.sandbox.named.update(name for name in files if not Path(name).is_absolute())
    listed = talk.sandbox.files() if files else []
    for name, text in files.items():
        if name in listed:
            talk.added.append(name)
        elif len(text) <= talk.model.page:
            talk.to_tell.append(f"From {name}:\n{masked(text, name)}")
        else:
            raise LessonkitError(f"{name} is too long for this model.", "Give only a part of it.")


def _converse(talk: "Chat", waiting: Waiting, yes: bool, save: Path | None) -> int:
    """Take messages until they end. Returns the exit status."""
    from lessonkit.cli.chat_input import Keyboard, piped_messages
    from lessonkit.cli.chat_screen import Screen

    keyboard = Keyboard(talk) if sys.stdin and sys.stdin.isatty() else None
    screen, status = Screen(talk, waiting, keyboard, yes), 0
    if keyboard:
        note(f"Project: {talk.sandbox.root} ({talk.strategy}). /help lists the commands.")
    talk.runners.choice.remember()
    note(f"{talk.runners.environment}\n{talk.runners.choice}")
    if yes:
        note(f"--yes: changes are written and tests run, unasked.\n{talk.runners.confinement}")
    with suppress(KeyboardInterrupt):  # It ends a pipe that is being waited for.
        for message in keyboard.messages() if keyboard else piped_messages():
            screen.turn(message)
            try:
                if save and talk.runs:
                    talk.runs[-1].save(save)
            except LessonkitError as error:
                note(str(error))
                save, status = None, 2
            if talk.ended:
                break
    stops = [] if keyboard else [run.stop for run in talk.runs]
    return max([status, *({"answered": 0, "error": 2}.get(stop, 1) for stop in stops)])
