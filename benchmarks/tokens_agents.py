"""How tokens.py starts each agent, and what a perfect and economical model says to it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from tokens_endpoint import CONTEXT, MODEL, Json, Reply, text_of
from tokens_requests import Edit, Lines, Request

from lessonkit import Chat, Model
from lessonkit.process import run_limited

SECONDS = 300
TESTS = "python -m pytest -q"


@dataclass
class Agent:
    """One agent at work on one request, in its own copy of the package."""

    name: ClassVar[str]
    request: Request
    root: Path
    home: Path
    program: str = ""
    seen: str = field(default="", init=False)  # all that the latest request shows the model

    def __post_init__(self) -> None:
        self.remaining = self.replies()

    def run(self, message: str, url: str) -> None:
        raise NotImplementedError

    def replies(self) -> Iterator[Reply]:
        raise NotImplementedError

    def reply_to(self, sent: Json) -> Reply:
        self.seen = "\n".join(map(text_of, sent["messages"]))
        return next(self.remaining, self.request.answer)

    def unseen(self) -> list[Lines]:
        """Those of the needed lines that the model has not been shown yet."""

        def is_shown(lines: Lines) -> bool:
            text = (self.root / lines.path).read_text("utf-8").splitlines()
            return all(line.strip() in self.seen for line in text[lines.first - 1 : lines.last])

        return [lines for lines in self.request.needed if not is_shown(lines)]

    def searches(self) -> list[str]:
        return sorted({lines.found_by for lines in self.unseen() if lines.found_by})

    def edits(self) -> list[Edit]:
        assert not self.unseen(), f"The model was never shown {self.unseen()}."
        return self.request.edits

    def start(self, arguments: list[str], variables: dict[str, str]) -> None:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8"} | variables
        ended = run_limited([self.program, *arguments], self.root, env, SECONDS)
        assert not ended.limit, ended.output.decode(errors="replace")


def search_and_replace(edit: Edit) -> str:
    return f"<<<<<<< SEARCH\n{edit.old}=======\n{edit.new}>>>>>>> REPLACE\n"


def fenced(path: str, code: str) -> str:
    return f"{path}\n```\n{code}```\n"


class Lessonkit(Agent):
    """It looks up what the evidence lacks, and edits with calls. lessonkit runs the tests."""

    name, tool_mode = "lessonkit", "native"

    def run(self, message: str, url: str) -> None:
        chat = Chat(self.root, Model(MODEL, base_url=url, tool_mode=self.tool_mode))
        run = chat.say(message, lambda approval: True, unread=True)
        assert (run.stop, run.proof) == ("answered", "shown"), (run.stop, run.proof, run.error)

    def reply_to(self, sent: Json) -> Reply:
        if "want files changed, or only words?" in text_of(sent["messages"][-1]):
            return "files"
        return super().reply_to(sent)

    def replies(self) -> Iterator[Reply]:
        if texts := self.searches():
            yield [("search_code", {"pattern": text}) for text in texts]
        if unseen := self.unseen():
            yield [
                ("read_file", {"path": path, "start_line": first, "end_line": last})
                for path, first, last, _ in unseen
            ]
        yield self.change()

    def change(self) -> Reply:
        return [
            ("edit_file", {"path": path, "old": old, "new": new})
            if old
            else ("write_file", {"path": path, "content": new})
            for path, old, new in self.edits()
        ]


class LessonkitInPromptMode(Lessonkit):
    """In `prompt` mode, as on the course's server, it writes its calls and edits as text."""

    name, tool_mode = "lessonkit, prompt", "prompt"

    def reply_to(self, sent: Json) -> Reply:
        if isinstance(reply := super().reply_to(sent), str):
            return reply
        calls = [{"name": name, "arguments": arguments} for name, arguments in reply]
        return f"<tool_call>{json.dumps(calls)}</tool_call>"

    def change(self) -> Reply:
        return "".join(
            fenced(edit.path, search_and_replace(edit) if edit.old else edit.new)
            for edit in self.edits()
        )


class Pi(Agent):
    """It greps, reads only the needed lines, edits in one reply, and runs the tests."""

    name = "pi"

    def run(self, message: str, url: str) -> None:
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none"}
        models = {"providers": {"local": provider | {"models": [{"id": MODEL}]}}}
        (self.home / ".pi/agent").mkdir(parents=True)
        (self.home / ".pi/agent/models.json").write_text(json.dumps(models), "utf-8")
        self.start(["--provider", "local", "--model", MODEL, "-p", message], {"PI_OFFLINE": "1"})
        assert " passed" in self.seen, "pi did not run the tests."

    def replies(self) -> Iterator[Reply]:
        if texts := self.searches():
            yield [("bash", {"command": f"grep -rnIE '{'|'.join(texts)}' ."})]
        if unseen := self.unseen():
            yield [
                ("read", {"path": path, "offset": first, "limit": last - first + 1})
                for path, first, last, _ in unseen
            ]
        changes: dict[str, list[Json]] = {}
        writes = []
        for path, old, new in self.edits():
            if old:
                changes.setdefault(path, []).append({"oldText": old, "newText": new})
            else:
                writes.append(("write", {"path": path, "content": new}))
        yield [*(("edit", {"path": path, "edits": changes[path]}) for path in changes), *writes]
        yield [("bash", {"command": f"{TESTS} | tail -1"})]


class Aider(Agent):
    """It is given the right files and no map, and gets the edits at once. aider runs the tests."""

    name = "aider"

    def run(self, message: str, url: str) -> None:
        subprocess.run(["git", "init", "-q", self.root], check=True)  # It tells aider the root.
        name, about = f"openai/{MODEL}", self.home / "model.json"
        limits = {"max_input_tokens": CONTEXT, "litellm_provider": "openai"}
        about.write_text(json.dumps({name: limits}), "utf-8")
        arguments = """
            --no-analytics --no-check-update --no-show-release-notes --no-detect-urls --no-pretty
            --yes-always --map-tokens 0 --no-suggest-shell-commands --no-auto-lint
            --no-auto-commits --no-dirty-commits --no-gitignore --edit-format diff --auto-test
        """.split()  # noqa: SIM905
        arguments += ["--model", name, "--model-metadata-file", str(about)]
        arguments += ["--test-cmd", TESTS, "--message", message]
        arguments += sorted({edit.path for edit in self.request.edits if edit.old})
        server = {"OPENAI_API_BASE": url, "OPENAI_API_KEY": "none"}
        self.start(arguments, server | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"})
        assert (self.root / ".pytest_cache").exists(), "aider did not run the tests."

    def replies(self) -> Iterator[Reply]:
        yield "".join(fenced(edit.path, search_and_replace(edit)) for edit in self.edits())
