"""A project's tests, run in its copy, and which of their results can be believed."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lessonkit.confine.programs import Programs
from lessonkit.errors import LessonkitError
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import write_whole
from lessonkit.testing.blocked import blocked_tests
from lessonkit.testing.results import Results, file_of, function_of
from lessonkit.testing.runner import TIMEOUT, pytest_with
from lessonkit.testing.stand_ins import StandIn, variables_of

FLAKY = "passes in some runs and fails in others"
BLOCKED = "needs {}"
OLD_FAILURE = "is only a guard, and failed already"


class Suite:
    """`tests` are the targets to fix, and `guards` those that only must not get worse."""

    def __init__(
        self,
        workspace: Workspace,
        tests: Sequence[str] = (),
        guards: Sequence[str] = (),
        timeout: float | None = None,
        deadline: float | None = None,
    ) -> None:
        self.workspace, self.timeout = workspace, timeout or TIMEOUT
        self.deadline = deadline  # on the monotonic clock
        self.tests = [_target(name, workspace.project, "--tests") for name in tests]
        self.guards = [_target(name, workspace.project, "--guard") for name in guards]
        self.skip: list[str] = []  # tests that don't count, and would keep others from running
        self.written: set[str] = set()  # the paths that runs have written to
        self.programs = Programs()  # what runs with no patch started, and what patches were refused

    @property
    def targets(self) -> list[str]:
        """What pytest is given. With no `tests`, the project's own settings choose."""
        return [*self.tests, *self.guards] if self.tests else []

    def seconds_left(self) -> float:
        left = 1e6 if self.deadline is None else self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left

    def run(
        self,
        only: Sequence[str] | None = None,
        trace: tuple[int, float] | None = None,
        *,
        tidy: bool = True,
        timeout: float | None = None,
        **options: Any,
    ) -> Results:
        """One run in a new process. `pytest_with` explains the options."""
        # A repeated call has other arguments than the user's test gave it.
        is_experiment = bool(options.get("neighbours"))
        is_unread = is_experiment or bool(self.workspace.changes)
        results = pytest_with(
            self.workspace.runner,
            list(dict.fromkeys(map(file_of, only or []))) or self.targets,
            timeout=min(timeout or self.timeout, self.timeout, self.seconds_left()),
            only=only,
            trace=trace,
            skip=self.skip,
            known_programs=self.programs.safe_after(self.workspace.changes) if is_unread else None,
            **options,
        )
        if not is_experiment:
            self.programs.add(results.programs)
        if tidy:
            self.written.update(self.workspace.tidy())
        if results.ended == "time":
            self.seconds_left()
        return results

    def not_repeated(self, names: Sequence[str], first: Results) -> list[str]:
        """Those of the tests that end in another way when they run again than they did `first`.

        They run alone, and then, if that changes anything, among all: order can matter.
        """
        alone = all("::" in name for name in names) and len(first.tests) > len(names)
        for only in [list(map(function_of, names)), None] if alone else [None]:
            if names:
                again = self.run(only).with_ids_of(first)
                names = [name for name in names if again.ending(name) != first.ending(name)]
        return list(names)

    def not_the_codes_fault(self, names: Sequence[str], first: Results) -> dict[str, str]:
        """Why some of the failures of the `first` run don't count.

        That run is not tidied yet: it may have filled a cache, as it would in the project.
        """
        flaky = dict.fromkeys(self.not_repeated(names, first), FLAKY)
        return flaky | self.blocked([name for name in names if name not in flaky], first)

    def blocked(self, names: Sequence[str], first: Results) -> dict[str, str]:
        """Why some of these tests would have done better in the project, and not confined."""
        if not names:
            return {}
        space = self.workspace
        only = list(map(function_of, names)) if all("::" in name for name in names) else None

        def rerun(stand_ins: list[StandIn]) -> Results:
            for path, text in (file for each in stand_ins for file in each.files.items()):
                write_whole(space.root / path, text.encode())
            results = self.run(only, tidy=False, watch=True, variables=variables_of(stand_ins))
            space.tidy()
            return results

        watched = self.run(only, watch=True).with_ids_of(first).only(names)
        options = blocked_tests(watched, space.runner, rerun)
        return {name: BLOCKED.format(option) for name, option in options.items()}


def is_within(test: str, targets: Sequence[str]) -> bool:
    """Whether one of the targets holds this test, or is held by this file that didn't import."""

    def holds(outer: str, inner: str) -> bool:
        return outer in (".", inner) or inner.startswith((f"{outer}/", f"{outer}::", f"{outer}["))

    return any(holds(target, test) or holds(test, target) for target in targets)


def _target(given: str, project: Path, option: str) -> str:
    """A target as pytest takes it inside the copy."""
    name, colons, test = given.partition("::")
    path = (project / name.replace("\\", "/")).resolve()
    if not path.exists():
        path = Path(name).resolve()
    if not (path.is_relative_to(project) and path.exists()):
        raise LessonkitError(
            f"There is no {name} in {project}.",
            f"Give {option} a folder, a file or a test id, such as tests/test_cart.py::test_total.",
        )
    return path.relative_to(project).as_posix() + colons + test
