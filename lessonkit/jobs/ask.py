"""Answer a question about a project: code finds the evidence, and the model reads it."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from lessonkit.actions.briefing import brief, instructions
from lessonkit.actions.citing import cite
from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run, ToolUse
from lessonkit.codemap.map import CodeMap
from lessonkit.errors import LessonkitError
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.model.preview import Delta
from lessonkit.model.reply import Message
from lessonkit.project.sandbox import Sandbox
from lessonkit.tools.docs import docs_tool
from lessonkit.tools.files import file_tools
from lessonkit.tools.structure import structure_tools
from lessonkit.tools.tool import Tool

# Asked for more, such as exact names, a small model writes twice as much and is right less often.
GUIDED = "Answer the question briefly, from the excerpts of a software project alone."
LOOP = (
    "You answer questions about a software project, only from excerpts and from what the tools "
    "return. If you have not been shown the answer yet, call a tool. Be brief."
)
GUIDED_TOKENS = 300  # A small model that hasn't finished by then is repeating itself.


def reading_tools(code: CodeMap, model: Model) -> list[Tool]:
    """Every tool that only reads, with results sized for the model."""
    sandbox, page = code.sandbox, model.page
    return [*file_tools(sandbox, page), docs_tool(sandbox, page), *structure_tools(code, page)]


def strategy_for(model: Model, strategy: str | None, tools: Sequence[Tool] = ()) -> str:
    """The strategy asked for, or else `guided` for a small model that was given no extra tools."""
    if strategy not in (None, "guided", "loop"):
        raise LessonkitError(f"There is no strategy {strategy!r}.", "Use guided or loop.")
    if strategy == "guided" and tools:
        raise LessonkitError("The guided strategy calls no tools.", "Use the strategy loop.")
    return strategy or ("guided" if model.small and not model.scripted and not tools else "loop")


def assistant(
    project: str | Path = ".",
    model: Model | None = None,
    *,
    tools: Sequence[Tool] = (),
    max_steps: int = 8,
    approve: Callable[[ToolUse], bool] | None = None,
) -> Agent:
    """An agent that can read and search one project, and use any further `tools`."""
    return _with_tools(Sandbox(project), model or real_model(), tools, max_steps, approve)


def _with_tools(
    sandbox: Sandbox,
    model: Model,
    tools: Sequence[Tool],
    max_steps: int,
    approve: Callable[[ToolUse], bool] | None,
) -> Agent:
    own, system = reading_tools(CodeMap(sandbox), model), LOOP + instructions(sandbox, model)
    return Agent(model, [*own, *tools], system, max_steps, approve=approve)


def ask(
    question: str,
    project: str | Path = ".",
    model: Model | None = None,
    *,
    tools: Sequence[Tool] = (),
    max_steps: int = 8,
    approve: Callable[[ToolUse], bool] | None = None,
    strategy: str | None = None,
    files: Mapping[str, str] | None = None,
    history: Sequence[Message] = (),
    time_limit: float | None = None,
    watch: Callable[[Event], object] | None = None,
    listen: Callable[[Delta], object] | None = None,
    progress: Callable[[str], object] | None = None,
) -> Run:
    """The record of one answer, with its `sources` and `warnings`.

    With the strategy "guided" the model reads the evidence. With "loop" it may go on with tools.
    """
    code, model = CodeMap(Sandbox(project), progress), model or real_model()
    code.sandbox.admit_named_in(question)
    if strategy_for(model, strategy, tools) == "loop":
        agent = _with_tools(code.sandbox, model, tools, max_steps, approve)
    else:
        agent = Agent(model, (), GUIDED + instructions(code.sandbox, model), max_steps)
        agent.max_tokens = min(GUIDED_TOKENS, model.reply_tokens)
    run, started = agent.start(question, history), time.monotonic()
    brief(run, code, model, files)
    if time_limit is not None:
        agent.time_limit = time_limit - (time.monotonic() - started)
    code.progress("Waiting for the model")
    agent.listen = listen
    cite(agent.finish(run, watch), code.sandbox)
    return run
