"""Run an outside agent on one task. It reaches the task's copy and the relay, and nothing else."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from lessonkit.confine.door import open_port
from lessonkit.confine.policy import Access
from lessonkit.jobs.evaluation.outside import run_to_its_end
from lessonkit.jobs.evaluation.relay import Relay
from lessonkit.jobs.evaluation.usage import totals
from lessonkit.model.chat import Model
from lessonkit.patching.workspace import Workspace
from lessonkit.paths import material
from lessonkit.process import scratch_folder
from lessonkit.project.repository import Repository, git

Fields = dict[str, Any]  # of a Result
COMMIT = "-c user.name=lessonkit -c user.email= -c core.hooksPath= commit --no-gpg-sign -m Start"
# Python's own traceback. One in a doctest or a test's output is followed by the agent's last words.
CRASH = re.compile(r"(?ms)^Traceback \(most recent call last\):\n  File (?!.*^Stopped: )")


class Enclosure(ExitStack):
    """Use it in a `with` block. Add to `paths` and `variables` what the agent needs, then `run`."""

    def __init__(self, model: Model, copy: Workspace) -> None:
        super().__init__()
        self.copy = copy
        # The course's tasks hold their answers.
        self.paths = {material("tasks").resolve(): Access.HIDDEN}
        self._start_a_new_history()
        self.scratch = self.enter_context(scratch_folder())
        self.relay = self.enter_context(Relay(model))
        self.variables = self.relay.variables | {
            "LESSONKIT_HOME": str(self.scratch / "lessonkit"),
            "LESSONKIT_GUARD_PYTHON_ONLY": "1",
            "LESSONKIT_CONFINE": "off",  # All of it is confined, so it needs no second sandbox.
        }

    def _start_a_new_history(self) -> None:
        """Make the copy a repository. One that holds the task holds its hidden tests too."""
        around = Repository.around(self.copy.project)
        if around and around.top == self.copy.project:
            return
        self.paths |= dict.fromkeys(around.object_folders() if around else [], Access.HIDDEN)
        if git(self.copy.root, "init", "--template=") is not None:
            git(self.copy.root, "add", "--all")
            git(self.copy.root, *COMMIT.split())

    def run(
        self, command: list[str], seconds: float, stops: Mapping[int, str], typed: str = ""
    ) -> Fields:
        """How the agent ended, and what it cost. `stops` gives exit statuses their meaning."""
        runner, relay = self.copy.runner, self.relay
        with open_port(relay.port, relay.serve, runner.confinement, self.scratch) as first:
            confined, env = runner.launch(
                [*first, *command], self.scratch, self.variables, self.paths, relay.port
            )
            ended = run_to_its_end(confined, self.copy.root, env, seconds, typed)
        out, err = (runner.masked(text).strip() for text in (ended.out, ended.err))
        stop = "time_limit" if ended.status is None else stops.get(ended.status, "no_answer")
        why = err[-300:] if ended.status else ""
        if ended.status and CRASH.search(err):
            stop = "crashed"
        if relay.failure:  # Some agents exit with 0 even then.
            status, words = relay.failure
            stop = "refused" if status == 400 and stop != "error" else "error"
            why = f"the server answered its last request with {status}: {words[:300]}"
        log = [line[:400] for line in err.splitlines()[-100:]]
        return {"stop": stop, "why": why, "answer": out, "log": log} | totals(relay.usages)
