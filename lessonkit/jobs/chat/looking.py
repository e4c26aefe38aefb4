"""Commands that only look, such as `git status`. They need no approval.

They run confined, with the project read-only. That is not enough: Git's history holds secret
files, and a program can print a credential in pieces that no mask fits. So only the commands and
options below count, and they show no more of a file than `read_file` would.
"""

import re
import shlex
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from lessonkit.confine import Level, Runner
from lessonkit.confine.policy import Access
from lessonkit.errors import ToolError
from lessonkit.jobs.chat import uncommitted
from lessonkit.jobs.chat.rules import plain_commands
from lessonkit.jobs.chat.runners import Runners
from lessonkit.project.repository import git
from lessonkit.tools.commands import command_tool
from lessonkit.tools.tool import Tool

SUMMARY = r"--(short|num)?stat|--name-(only|status)"
OPTIONS = {
    "pwd": "",
    "ls": r"-[1aAdFhlRrSt]+",
    "find": r"-(i?name|path|type|maxdepth|mindepth|not|o)",
    "cat": r"-n",
    "head": r"-n|-n?\d+",
    "tail": r"-n|-n?\d+",
    "wc": r"-[clw]+",
    "git status": r"-[sb]+|--(short|branch|porcelain)|-u(no|all)?",
    "git diff": rf"--|--(cached|staged|no-color)|{SUMMARY}",
    "git log": rf"--|-n|-n?\d+|--(oneline|graph|decorate|all|no-merges|reverse)|{SUMMARY}"
    r"|--(max-count|author|since|until|format|pretty)=.*",
    "git branch": r"-[arv]+|--(all|show-current)",
    "git ls-files": "",
}
PRINT_FILES = ("cat", "head", "tail", "wc")
Look = Callable[[int], str]  # It takes the most characters to return.


class Looking:
    def __init__(self, runners: Runners) -> None:
        self.runners, self.sandbox = runners, runners.sandbox
        self.prepared: list[Look] = []  # what the call that is about to run comes to
        self.runner: Runner | None = None  # Making one reads the whole project, so a turn keeps it.

    def prepare(self, line: object) -> bool:
        """Whether a call's command only looks. If it does, it is what the tool runs next."""
        self.prepared = []
        if isinstance(line, str) and self.runners.confinement.level == Level.SYSTEM:
            try:
                self.prepared = [self._look(words) for words in plain_commands(line)]
            except (ToolError, OSError):
                return False
        return bool(self.prepared)

    def before(self, run_command: Tool, page: int) -> Tool:
        """`run_command`, but what has been prepared runs here, and needs no checkpoint."""

        def run(*words: Any, **arguments: Any) -> Any:
            if not self.prepared:
                self.runner = None
                return run_command(*words, **arguments)
            return "\n".join(look(page // len(self.prepared)) for look in self.prepared)

        return replace(run_command, function=run)

    def _look(self, words: list[str]) -> Look:
        """How to run one command. A `ToolError` means that it may do more than look."""
        words = ["git", *words[2:]] if words[:2] == ["git", "--no-pager"] else words
        size = 2 if words[0] == "git" else 1
        program, rest = " ".join(words[:size]), words[size:]
        options = [word for word in rest if word.startswith("-")]
        names = [word for word in rest if not word.startswith("-")]
        if program not in OPTIONS or not all(re.fullmatch(OPTIONS[program], o) for o in options):
            raise ToolError("It is not known to be read-only.")
        if program == "git branch" and names:
            raise ToolError("It makes a branch.")
        for name in names:
            self._check(program, name)
        if program in ("git status", "git diff"):
            return self._comparison(program, rest)
        if program == "ls":  # Only here is the shell left to expand a pattern such as `*.py`.
            quoted = [w if re.fullmatch(r"[\w./*?-]+", w) else shlex.quote(w) for w in words]
            return partial(self._run, " ".join(quoted))
        return partial(self._run, shlex.join(words))

    def _check(self, program: str, name: str) -> None:
        if name.startswith("~") or ":" in name or "\\" in name:
            raise ToolError("It may name something outside the project's files.")
        is_there = self.sandbox.resolve(name).exists()
        is_a_file = program in PRINT_FILES and (is_there or not name.isdecimal())
        if is_a_file and self.sandbox.shown(name) != self.sandbox.read(name):
            raise ToolError("It would print a credential.")

    def _comparison(self, program: str, words: list[str]) -> Look:
        """A diff's lines are made by code, from whole files, so that each mask is in its place."""
        root, is_diff = self.sandbox.root, program == "git diff"
        options = [word for word in words if word.startswith("-") and word != "--"]
        first = takewhile(lambda word: word != "--", words) if is_diff else []
        commits = [word for word in first if word not in options and not (root / word).exists()]
        names = [word for word in words if word not in [*options, *commits, "--"]]
        paths = [self.sandbox.relative(name) for name in names] or ["."]
        for name in (part for each in commits for part in re.split(r"\.\.\.?", each) if part):
            if not git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"):
                raise ToolError("It may name the contents of a secret file.")
        if is_diff and not any(re.fullmatch(SUMMARY, option) for option in options):
            return partial(self._diff, [*options, *commits], paths)
        return partial(self._summary, [*program.split(), *options, *commits, "--", *paths])

    def _diff(self, which: list[str], paths: list[str], page: int) -> str:
        root = self.sandbox.root
        if (files := uncommitted.changed(root, which, paths)) is None:
            raise ToolError("Git could not compare those. Is this a repository?")
        if set(which) <= {"HEAD"}:  # Git would leave out new files, and so would a review.
            files += uncommitted.untracked(root, paths)
        return uncommitted.diff(self.sandbox, files, page) or "There are no differences."

    def _summary(self, words: list[str], page: int) -> str:
        """Git would say that the files which are hidden from it have changed."""
        hidden = [f":(exclude,literal){name}" for name in sorted(self._runner().secrets.files)]
        return self._run(shlex.join([*words, *hidden]), page)

    def _run(self, command: str, page: int) -> str:
        # The project is a mount of its own, and `.git` may be in a folder above it.
        command = f"GIT_DISCOVERY_ACROSS_FILESYSTEM=1 {command}"
        return str(command_tool(self._runner, page)(command))

    def _runner(self) -> Runner:
        if not self.runner:
            self.runner = runner = copy(self.runners.get(confined=True))
            runner.paths = runner.paths | {self.sandbox.root: Access.READ}
            runner.private = copy(runner.private)  # No new file is the work of these commands.
        return self.runner
