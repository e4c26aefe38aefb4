"""Answer a question about a project: code finds the evidence, and the model reads it."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lessonkit.actions.answer import GUIDED_TOKENS, prepare, reading_tools
from lessonkit.actions.citing import cite
from lessonkit.actions.project_agent import MAY_ASK, ProjectAgent, strategy_for
from lessonkit.agent.loop import Agent, Event
from lessonkit.agent.run import Run, ToolUse
from lessonkit.codemap.map import CodeMap
from lessonkit.model.chat import Model
from lessonkit.model.choosing import real_model
from lessonkit.model.preview import Delta
from lessonkit.model.reply import Message
from lessonkit.project.sandbox import Sandbox
from lessonkit.tools.tool import Tool

# Asked for more, such as exact names, a small model writes twice as much and is right less often.
GUIDED = f"Answer the question briefly, from the excerpts of a software project alone. {MAY_ASK}"
LOOP = (
    "You answer questions about a software project, only from excerpts and from what the tools "
    "return. If you have not been shown the answer yet, call a tool. Be brief."
)
LISTED = ("list_files", "read_file", "search_code", "search_docs", "read_definition")


def assistant(
    project: str | Path = ".",
    model: Model | None = None,
    *,
    tools: Sequence[Tool] = (),
    max_steps: int = 8,
    approve: Callable[[ToolUse], bool] | None = None,
) -> Agent:
    """An agent that can read and search one project, and use any further `tools`."""
    sandbox, model = Sandbox(project), model or real_model()
    tools = [*reading_tools(CodeMap(sandbox), model), *tools]
    return ProjectAgent(model, tools, LOOP, max_steps, approve=approve, sandbox=sandbox)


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

    The model reads the evidence, and may go on with tools. With "guided" it has to ask for those.
    """
    code, model = CodeMap(Sandbox(project), progress), model or real_model()
    code.sandbox.admit_named_in(question)
    guided = strategy_for(model, strategy, tools) == "guided"
    own = [replace(tool, listed=tool.name in LISTED) for tool in reading_tools(code, model)]
    agent = ProjectAgent(model, [*own, *tools], sandbox=code.sandbox, guided=guided)
    agent.system, agent.max_steps = GUIDED if guided else LOOP, max_steps
    agent.approve, agent.listen = approve, listen
    agent.max_tokens = min(GUIDED_TOKENS, model.reply_tokens) if guided else None
    run, started = agent.start(question, history), time.monotonic()
    prepare(run, code, model, files, [m["content"] for m in history if m["role"] == "user"])
    if time_limit is not None:
        agent.time_limit = time_limit - (time.monotonic() - started)
    code.progress("Waiting for the model")
    cite(agent.finish(run, watch))
    return run
