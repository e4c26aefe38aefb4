"""Race four agents on the same bugs and the same model, and save the results for lesson 20.

    python scripts/save_race.py --base-url http://127.0.0.1:8080/v1

`pi` and `aider` must be on PATH, and pi needs a server that takes `tools`. Run it again to go on
after an interruption. Nothing is replaced until every agent has had every task. Then run
`python scripts/refresh_notebooks.py notebooks/20_open_a_real_agent.ipynb`.
"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Any

from other_agents import COMMANDS, home_of, lessonkit_command

from lessonkit import Confinement, LessonkitError, Model, Scores, evaluate
from lessonkit.course.saved import FOLDER
from lessonkit.jobs.evaluation.agent_command import AgentCommand
from lessonkit.paths import home, material
from lessonkit.process import scratch_folder


def runners(model: Model, scratch: Path) -> dict[str, dict[str, Any]]:
    """Each agent's options for `evaluate`. The learner's is the starter, with every stage done."""
    finished = shutil.copytree(material("agents") / "starter", scratch / "my_agent")
    shutil.copytree(material("agents") / "reference", finished, dirs_exist_ok=True)
    options: dict[str, dict[str, Any]] = {
        "my_agent": {"agent": finished},
        "lessonkit": {"agent_command": lessonkit_command(model.tool_mode)},
    }
    for name in ("pi", "aider"):
        AgentCommand(COMMANDS[name], home_of(name), Confinement())  # Is it installed?
        options[name] = {"agent_command": COMMANDS[name], "agent_home": home_of(name)}
    return options


def race(model: Model, tasks: int, seconds: float, drafts: Path) -> dict[str, Scores] | None:
    """Each agent's scores, or None after Ctrl-C. They take turns, so a slow minute is shared."""
    runs = {}
    with scratch_folder() as scratch:
        agents = runners(model, scratch)
        for count in range(1, tasks + 1):
            for name, options in agents.items():
                file = drafts / f"{name}.json"
                before = Scores.load(file).results if file.exists() else []
                done = sum(result.stop != "error" for result in before)
                if len(before) >= count and (count < tasks or done >= tasks):
                    runs[name] = Scores.load(file)
                    continue
                # The server may still be busy with an agent that ran out of time. Wait for it.
                model.chat([{"role": "user", "content": "Hello."}], max_tokens=1)
                print(f"Task {count} of {tasks}: {name}", flush=True)
                runs[name] = scores = evaluate(
                    "fix", model, limit=count, time_limit=seconds, results=file, **options
                )
                if scores.total < scores.planned:
                    return None
                last = scores.results[-1]
                print(
                    f"  {last.outcome} ({last.stop}, {last.seconds:.0f} s) {last.why}", flush=True
                )
    return runs


def without_texts(scores: Scores) -> Scores:
    """The figures and the diffs. What an agent printed may name this machine's folders."""
    blank: dict[str, Any] = {"answer": None, "log": [], "why": ""}
    return scores.model_copy(
        update={"results": [r.model_copy(update=blank) for r in scores.results]}
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--base-url", help="default: the model that `lessonkit setup` chose")
    add("--model")
    add("--tasks", type=int, default=4, help="the first so many of the course's reporting bugs")
    add("--time-limit", type=float, default=90, help="seconds for one agent on one task")
    add(
        "--drafts",
        type=Path,
        default=home() / "saved-race",
        help="the whole results, to go on from",
    )
    add("--out", type=Path, default=FOLDER / "race", help="default: where lesson 20 looks")
    add("--keep-errors", action="store_true", help="count a server's error as a miss, and save")
    given = parser.parse_args()
    try:
        model = Model(given.model, base_url=given.base_url)
        runs = race(model, given.tasks, given.time_limit, given.drafts)
    except LessonkitError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        runs = None
    if not runs:
        print("The race is not over. Run this again to go on.", file=sys.stderr)
        return 1
    errors = [name for name, run in runs.items() if any(r.stop == "error" for r in run.results)]
    if errors and not given.keep_errors:
        cure = "Run this again to give those tasks another try, or add --keep-errors."
        print(f"The server failed for {', '.join(errors)}. {cure}", file=sys.stderr)
        return 1
    for name, scores in runs.items():
        without_texts(scores).save(given.out / f"{name}.json")
        print(f"\n{name}\n{scores.table()}")
    print(f"\nSaved. For a new race, delete {given.drafts}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
