"""Lesson 00's agent on a real folder: its command line, and files that change only after a yes."""

import argparse
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

from lessonkit.codemap.roles import is_test
from lessonkit.course.borrowed import terminal
from lessonkit.course.safety import write_safely
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.model.chat import Model
from lessonkit.patching.diffs import readable_diff
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.saving import saved_like
from lessonkit.testing.environment import find_environment
from lessonkit.testing.results import Results
from lessonkit.testing.runner import run_pytest


class Folder:
    """A project. `files` are its Python files, without secret ones, and `tests` those that test."""

    def __init__(self, root: str, target: str | None) -> None:
        self.sandbox, self.target = Sandbox(root), target
        self.files = [path for path in self.sandbox.files() if path.endswith(".py")]
        self.tests = set(filter(is_test, self.files))

    def load(self, path: str) -> str:
        """A file's text, with a mask in the place of each password or key."""
        return self.sandbox.shown(path)

    def save(self, path: str, text: str) -> None:
        """Show the change, and write it after a yes. Any other answer ends the program."""
        if text == self.load(path):
            return
        old = self.sandbox.read_bytes(path)
        new = saved_like(old, self.sandbox.masks.take_off(text, self.sandbox.read(path), path))
        terminal.note(readable_diff(path, old, new))
        if terminal.ask("Save this, and run the tests? [y/N] ").strip().lower() not in ("y", "yes"):
            sys.exit("Stopped. That change was not saved.")
        if self.sandbox.read_bytes(path) != old:
            sys.exit("Stopped. The file changed while you were reading, so it is left as it is.")
        write_safely(self.sandbox.resolve(path), new)

    def run_tests(self) -> Results:
        """The results of pytest, run confined, with the project's own Python if it has one."""
        terminal.note("Running the tests.")
        root = self.sandbox.root
        results = run_pytest(root, self.target, python=find_environment(root).python)
        if not results.tests:
            raise LessonkitError(
                f"No test ran in {root}. pytest said:\n{results.output.strip()[-400:]}",
                "This agent needs pytest, and a test that fails. Check --project and --tests.",
            )
        return results


def start(agent: Callable[[Folder, Model, str], bool]) -> NoReturn:
    """Run `agent` on the command line's task. The exit status is 0 if the tests then pass."""
    parser = argparse.ArgumentParser("python -m my_agent.one_page")
    parser.add_argument("task", help="what is wrong")
    parser.add_argument("--project", default=".", help="the folder to work in")
    parser.add_argument("--tests", help="a file or folder of tests in the project; default: all")
    options = parser.parse_args()

    def main() -> bool:
        project, model = Folder(options.project, options.tests), Model()
        terminal.note(f"Model: {model.label}")
        try:
            fixed = agent(project, model, options.task)
        except NotImplementedError as error:
            name = traceback.extract_tb(error.__traceback__)[-1].name
            cure = "Fill in its TODO, or run `lessonkit grade --take 00`."
            raise LessonkitError(f"`{name}` in one_page.py is not written yet.", cure) from error
        terminal.say(f"Fixed: {fixed}")
        return fixed

    terminal.run(main, ToolError)
