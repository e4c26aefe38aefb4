"""Score the reference agent on the chosen model.

    python benchmarks/reference_agent.py change tasks/reporting/projects --results changes.json
    python benchmarks/reference_agent.py ask tasks/reporting/projects --results questions.json
    python benchmarks/reference_agent.py lesson

`lesson` replaces the runs that lesson 16 reads, before and after its `briefing` stage. Run
scripts/refresh_notebooks.py on that lesson afterwards.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from lessonkit import Confinement, Model, evaluate
from lessonkit.course.grading.stages import STAGES
from lessonkit.course.saved import FOLDER
from lessonkit.paths import material

# Each saved run's name, its tuning questions, and how many of them it takes.
LESSON = [("stockroom", "tuning", 6), ("click", "tuning/packages", 4)]


def agent_after(lesson: str, folder: Path) -> Path:
    """The starter, with the reference's stages up to the end of a lesson."""
    agent = Path(shutil.copytree(material("agents") / "starter", folder / lesson / "my_agent"))
    for stage in STAGES:
        if stage.lesson <= lesson:
            shutil.copy(material("agents") / "reference" / f"{stage.name}.py", agent)
    return agent


def save_lesson(model: Model, folder: Path, seconds: float) -> None:
    """Nothing is replaced unless all four runs finish."""
    for lesson, ending in [("15", ""), ("16", "-after")]:
        agent = agent_after(lesson, folder)
        for name, tasks, limit in LESSON:
            scores = evaluate(
                "ask",
                model,
                tasks=material("tasks") / tasks,
                agent=agent,
                limit=limit,
                time_limit=seconds,
                results=folder / f"{name}{ending}.json",
                progress=print,
            )
            if scores.total < limit:
                raise SystemExit("A run was stopped early, so the saved runs stay as they were.")
    for file in folder.glob("*.json"):
        shutil.copy(file, FOLDER / "my_agent")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", choices=["change", "ask", "lesson"])
    parser.add_argument("tasks", nargs="?", type=Path)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--results", type=Path, help="save here, and resume from it")
    parser.add_argument("--time-limit", type=float, default=300)
    parser.add_argument("--allow", action="append", default=[], help="a toolchain's folder")
    options = vars(parser.parse_args())
    options["confinement"] = Confinement(allow=options.pop("allow"))
    with tempfile.TemporaryDirectory() as name:
        if options["suite"] == "lesson":
            save_lesson(Model(), Path(name), options["time_limit"])
        else:
            agent = agent_after(STAGES[-1].lesson, Path(name))
            scores = evaluate(model=Model(), agent=agent, progress=print, **options)
            print(f"{scores.passed} of {scores.total} passed.")


if __name__ == "__main__":
    main()
