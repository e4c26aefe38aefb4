"""The time to a bug report's leads in Django 4.1, against one `ast.parse` of each of its files.

    python benchmarks/mapping.py [--aider PYTHON] [--copies 10]

Each measurement runs in a fresh process, and its clock starts after the imports. PYTHON is that
of an environment with aider-chat, whose repository map is then timed on the same files.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from measuring import Figures, alone, compare, measure

from lessonkit import Sandbox
from lessonkit.actions.locate.from_report import suspects
from lessonkit.actions.locate.leads import leads_from
from lessonkit.codemap.map import CodeMap
from lessonkit.jobs.evaluation.archives import source_of
from lessonkit.project.syntax import parse

REPORT = "The paginator gives an empty last page when the number of orphans equals the page size."
AIDER = """
import json, pathlib, resource, sys, time, types
from aider.io import InputOutput
from aider.repomap import RepoMap
files = [str(file) for file in pathlib.Path.cwd().rglob("*.py")]
model = types.SimpleNamespace(token_count=lambda text: len(text) // 4)
start, cpu = time.perf_counter(), time.process_time()
mapper = RepoMap(root=str(pathlib.Path.cwd()), main_model=model, io=InputOutput(yes=True))
assert mapper.get_repo_map([], files, mentioned_idents=set(sys.argv[1].split()))
print(json.dumps({"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu,
    "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000}))
"""


def parse_all(project: Path) -> Figures:
    files = list(project.rglob("*.py"))
    return measure(lambda: [bool(parse(file.read_text("utf-8", "replace"))) for file in files])


def leads(project: Path) -> Figures:
    code = CodeMap(Sandbox(project))
    return measure(lambda: leads_from(suspects(REPORT, code)[0], REPORT)[0])


def aider(python: Path, project: Path) -> Figures:
    env = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    printed = subprocess.check_output([python, "-c", AIDER, REPORT], cwd=project, env=env)
    return dict(json.loads(printed.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aider", type=Path, metavar="PYTHON")
    parser.add_argument("--copies", type=int, default=10)
    options = parser.parse_args()
    django = source_of("django==4.1")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LESSONKIT_HOME"] = str(Path(scratch, "home"))
        one, many = shutil.copytree(django, Path(scratch, "one")), Path(scratch, "many")
        parsing, ours = alone(parse_all, one), {}
        for state in ("cold", "warm"):
            ours[state] = alone(leads, one)
            compare(f"Leads, {state}, against parsing", ours[state], parsing)
        for state in ("cold", "warm") if options.aider else ():
            compare(f"aider's map, {state}, against parsing", aider(options.aider, one), parsing)
        for copy in range(options.copies):
            shutil.copytree(django, many / str(copy), copy_function=shutil.copyfile)
        for state in ("cold", "warm") if options.copies else ():
            compare(
                f"{options.copies} copies, {state}, against one", alone(leads, many), ours[state]
            )


if __name__ == "__main__":
    main()
