"""`lessonkit fix`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from lessonkit.cli import options
from lessonkit.cli.output import emit, note, say
from lessonkit.cli.signals import ended_like_ctrl_c
from lessonkit.wording import some

if TYPE_CHECKING:
    from lessonkit.jobs.fix import Fix

HINTS = {
    "time_limit": "Raise --time-limit, or describe the bug in TASK.",
    "step_limit": "Raise --max-steps, describe the bug in TASK, or try a larger model.",
    "stuck": "The model kept repeating itself. Describe the bug in TASK, or try a larger model.",
    "set_aside": "Each test that doesn't pass is set aside, so no patch could be judged.",
    "no_suspect": "The failures lead to no code that may be changed. Leave out --strategy.",
    "no_simple_edit": "No simple edit fixes it. Leave out --strategy, and a model will try too.",
    "rejected": "The patch above passes the tests, but the reviewer objects to it.",
}


def fix(
    task: Annotated[str, Argument(help="What is wrong, in your words. It helps the model.")] = "",
    project: options.Project = Path(),
    tests: Annotated[
        str | None, Option(metavar="TARGET", help="Run only this folder, file or test id.")
    ] = None,
    guard: Annotated[
        list[str] | None,
        Option(metavar="TARGET", help="Tests that must still pass, if they passed before."),
    ] = None,
    strategy: Annotated[
        Literal["guided", "loop", "edits"] | None,
        Option(help="Default: guided for a model under 3B, or else loop. edits needs no model."),
    ] = None,
    apply: Annotated[bool, Option("--apply", help="Write the fix, unless it is doubtful.")] = False,
    review: Annotated[bool, Option("--review", help="Have a second agent judge the fix.")] = False,
    test_timeout: Annotated[
        float | None,
        Option(metavar="S", help="Seconds for one test run. Default: 120, less for a quick suite."),
    ] = None,
    time_limit: Annotated[float, Option(metavar="S", help="Seconds for the whole fix.")] = 600,
    python: options.Python = None,
    allow: options.Allow = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    base_url: options.BaseUrl = None,
    model: options.ModelName = None,
    max_steps: Annotated[
        int | None, Option(min=1, help="The most replies to ask for. Default: guided 120, loop 12.")
    ] = None,
    tool_mode: options.ToolMode = "auto",
    as_json: options.Json = False,
) -> None:
    """Make failing tests pass. Prints a diff, and writes it only with --apply.

    The tests run confined, in a copy of the project. `lessonkit doctor` says how strongly.
    """
    from lessonkit.agent.run import Stop
    from lessonkit.jobs import fix as job
    from lessonkit.testing.environment import find_environment

    confinement = options.confinement(allow, allow_network, pass_env, project)
    environment = find_environment(project.expanduser().resolve(), python)
    note(f"{environment}\n{confinement}")
    with ended_like_ctrl_c():
        result = job.fix(
            project,
            lambda: options.open_model(model, base_url, tool_mode),
            task=task,
            tests=tests,
            guard=guard,
            strategy=strategy,
            apply=apply,
            review=review,
            max_steps=max_steps,
            test_timeout=test_timeout,
            time_limit=time_limit,
            python=environment,
            progress=note,
            confinement=confinement,
        )
    _show(result, task, as_json)
    done = result.stop == Stop.ALREADY_GREEN or (
        result.stop == Stop.FIXED and result.applied == apply
    )
    raise Exit(0 if done else 2 if result.stop == Stop.ERROR else 1)


def _show(result: "Fix", task: str, as_json: bool) -> None:
    if as_json:
        reviews = [{"approved": each.approved, "reason": each.reason} for each in result.reviews]
        fields = {k: v for k, v in vars(result).items() if k not in ("changes", "patch", "run")}
        emit(fields | {"reviews": reviews})
    elif sys.stdout.isatty():
        say(result.diff)
    else:  # `git apply` needs the exact bytes, line ends and all.
        sys.stdout.buffer.write(result.diff.encode(errors="surrogateescape"))
        sys.stdout.flush()
    for why in dict.fromkeys(result.set_aside.values()):
        names = [name for name in result.set_aside if result.set_aside[name] == why]
        note(f"Not counted: {some(names, 5)}, which {why}")
    if any("--" in why for why in result.set_aside.values()):
        note("Tests run confined, in a copy. What you allow, every candidate patch can use too.")
    note(_conclusion(result, task))


def _conclusion(result: "Fix", task: str) -> str:
    if result.stop == "already_green":
        chat = " For a change that no test asks for, use `lessonkit chat`." if task else ""
        return f"The tests already pass: nothing to fix. Write a test that shows the bug.{chat}"
    if result.fixed:
        written = "Applied." if result.applied else "Nothing was written: --apply does that."
        how = ["It took only a simple edit, and no model."] if result.by == "edits" else []
        doubts = [f"Doubtful: {doubt}" for doubt in result.doubts]
        notes = [f"Also: {line}" for line in result.notes]
        return "\n".join([f"The tests pass. {result.error or written}", *how, *doubts, *notes])
    lines = [f"Not fixed: {result.stop}. {result.error or ''}".rstrip()]
    if result.mended:
        lines += [
            f"The diff fixes {some(result.mended, 5)} and breaks nothing.",
            f"Still to go: {some(result.remaining, 5)}",
            "If those fail for other reasons, name the others with --tests, and add --guard .",
        ]
    elif result.blocking:
        lines.append(f"A patch fixed every failure, but broke: {some(result.blocking, 5)}")
    elif not result.error:
        lines.append(HINTS.get(result.stop, ""))
    return "\n".join(lines).rstrip()
