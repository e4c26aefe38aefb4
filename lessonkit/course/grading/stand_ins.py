"""One unfinished file stops the whole agent. To grade the rest, ours stands in for it in a copy."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from lessonkit.course.checks import NotYet, folder
from lessonkit.course.grading.bench import Bench, call
from lessonkit.course.starters import is_edited, versions_of
from lessonkit.paths import material


@contextmanager
def bench_for(agent: Path, replaced: Collection[str]) -> Iterator[Bench]:
    """A bench for the agent, with the course's own files in place of those that are named."""
    with folder({}) as place, folder({}) as elsewhere:
        if replaced:
            copy, hidden = elsewhere / agent.name, shutil.ignore_patterns(".*", "__pycache__")
            agent = shutil.copytree(agent, copy, ignore=hidden, ignore_dangling_symlinks=True)
        for name in replaced:
            shutil.copyfile(versions_of(name)[-1], agent / name)
        yield Bench(agent, place)


def broken_files(agent: Path) -> dict[str, str]:
    """The files that stop an agent on the simplest task, each with what goes wrong.

    The last line of a traceback may be in a file that is right. So files are replaced until the
    agent runs, and then each is put back, to see whether it was to blame.
    """
    files = [agent / each.name for each in (material("agents") / "starter").glob("*.py")]
    edited = sorted(filter(is_edited, files), key=lambda file: -file.stat().st_mtime)
    suspects = [*edited, *(file for file in files if not file.exists())]
    replaced: set[str] = set()
    while fault := fault_with(agent, replaced):
        if not suspects:
            return {}
        named = (file for file in suspects if re.search(rf"\b{file.stem}\b", fault))
        suspects.remove(suspect := next(named, suspects[0]))
        replaced.add(suspect.name)
    broken = {}
    for name in sorted(replaced):
        if fault := fault_with(agent, replaced - {name}):
            broken[name] = fault
        else:
            replaced.remove(name)
    return broken


def fault_with(agent: Path, replaced: Collection[str]) -> str:
    """What goes wrong in a task of one call and an answer, or "" if nothing does."""
    with bench_for(agent, replaced) as bench:
        try:
            bench.run(call("list_files"))
        except NotYet as why:
            return str(why)
    return ""
