"""The finished `my_agent`, imported into this process."""

import importlib
import shutil
import sys

import pytest

from lessonkit import Model
from lessonkit.course.borrowed import terminal
from lessonkit.paths import material


@pytest.fixture(scope="session")
def whole_agent(tmp_path_factory):
    if "whole_agent" not in sys.modules:  # Each test file that imports this fixture has its own.
        root = tmp_path_factory.mktemp("agent")
        for part in ("starter", "reference"):
            shutil.copytree(material("agents") / part, root / "whole_agent", dirs_exist_ok=True)
        with pytest.MonkeyPatch.context() as patching:
            patching.syspath_prepend(root)
            importlib.import_module("whole_agent.__main__")
    return sys.modules["whole_agent"]


def conversation(package, endpoint, name, *arguments):
    """A function from a task to its answer, stop and report. It works in the current folder."""
    package.model.chosen = Model(name, base_url=endpoint.url)
    importlib.reload(package.testing)  # An earlier conversation may have confined its runner.
    agent = package.__main__.make_agent(terminal.parser().parse_args(arguments))
    return lambda task: package.finish.work(agent, task)
