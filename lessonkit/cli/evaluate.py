"""`lessonkit eval`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from lessonkit.cli import options
from lessonkit.cli.output import emit, note, say
from lessonkit.cli.signals import ended_like_ctrl_c


def evaluate(
    suite: Annotated[
        Literal["ask", "investigate", "fix", "change"], Option(help="What to score.")
    ] = "fix",
    strategy: Annotated[
        Literal["guided", "loop", "edits"] | None,
        Option(help="Default: the job's own. edits, for fix, needs no model."),
    ] = None,
    tasks: Annotated[
        Path | None, Option(metavar="DIR", help="Default: the course's reporting tasks.")
    ] = None,
    from_git: Annotated[
        Path | None,
        Option(metavar="DIR", help="Make the tasks from this repository's small fixes."),
    ] = None,
    agent: Annotated[
        Path | None,
        Option(metavar="DIR", help="Score your own my_agent. In fix and change, it gets --yes."),
    ] = None,
    agent_command: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="Score any agent. {task}, {url}, {key}, {model} and {context} are filled in.",
        ),
    ] = None,
    agent_home: Annotated[
        Path | None,
        Option(metavar="DIR", help="Settings files for that agent's home folder, filled in too."),
    ] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N tasks.")] = None,
    results: Annotated[
        Path | None, Option(metavar="FILE", help="Save here after every task, and resume from it.")
    ] = None,
    time_limit: Annotated[float, Option(metavar="S", help="Seconds for each task.")] = 300,
    python: options.Python = None,
    allow: options.Allow = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    base_url: options.BaseUrl = None,
    model: options.ModelName = None,
    max_steps: Annotated[
        int | None, Option(min=1, help="The most replies in one task. Default: the job's own.")
    ] = None,
    tool_mode: options.ToolMode = "auto",
    as_json: options.Json = False,
) -> None:
    """Score a model and a strategy on tasks with known answers.

    The tasks' tests, the model's code and any other agent all run confined.
    """
    from lessonkit.jobs import evaluation

    project = (from_git or Path()).expanduser()
    confinement = options.confinement(allow, allow_network, pass_env, project)
    with ended_like_ctrl_c():
        scores = evaluation.evaluate(
            suite,
            lambda: options.open_model(model, base_url, tool_mode),
            tasks=tasks,
            from_git=from_git,
            agent=agent,
            agent_command=agent_command,
            agent_home=agent_home,
            limit=limit,
            strategy=strategy,
            max_steps=max_steps,
            time_limit=time_limit,
            results=results,
            progress=note,
            python=python,
            confinement=confinement,
        )
    stop = "finished" if scores.total == scores.planned else "interrupted"
    if as_json:
        intervals = {name: evaluation.wilson(*each) for name, each in scores.figures().items()}
        about = {"model": scores.setup.model, "stop": stop, "total": scores.total}
        about["confinement"] = confinement.level
        emit(about | scores.counts() | {"intervals": intervals} | scores.model_dump())
    else:
        say(scores.table())
    if stop == "interrupted":
        note("Interrupted. Run the same command to go on.")
        raise Exit(1)
