"""Give a task to any program that takes an OpenAI-compatible address."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from lessonkit.confine import Confinement, Level
from lessonkit.confine.levels import how_to_get_system
from lessonkit.confine.policy import Access, with_targets
from lessonkit.errors import LessonkitError
from lessonkit.jobs.evaluation.enclosure import Enclosure, Fields
from lessonkit.jobs.evaluation.tasks import digest
from lessonkit.model.chat import Model
from lessonkit.patching.workspace import Workspace
from lessonkit.project.text import text_of
from lessonkit.project.walking import is_environment

PLACEHOLDER = re.compile(r"\{(\w+)\}")
# Each placeholder but {task}, and the relay's variable that has its value.
VALUES = {
    "url": "LESSONKIT_BASE_URL",
    "key": "LESSONKIT_API_KEY",
    "model": "LESSONKIT_MODEL",
    "context": "LESSONKIT_CONTEXT",
}
USUAL_VARIABLES = {
    "OPENAI_BASE_URL": "{url}",
    "OPENAI_API_BASE": "{url}",
    "OPENAI_API_KEY": "{key}",
}
MOST_SETTINGS = 100  # files and folders in --agent-home
EXAMPLES = "docs/evaluation.md has the commands for pi and aider."


class AgentCommand:
    """A command line with placeholders, and a folder of settings for the program's home."""

    def __init__(self, command: str, home: str | Path | None, confinement: Confinement) -> None:
        if confinement.level == Level.GUARD:
            cure = f"{how_to_get_system()} LESSONKIT_CONFINE=off runs it with your own rights."
            raise LessonkitError("The guard can't confine another agent's program.", cure)
        words, self.variables = _words_of(command), dict(USUAL_VARIABLES)
        while words and re.match(r"\w+=", words[0]):
            name, _, value = words.pop(0).partition("=")
            self.variables[name] = value
        if not words or not (found := shutil.which(Path(words[0]).expanduser())):
            cause = f"--agent-command names no program that is installed: {''.join(words[:1])!r}."
            raise LessonkitError(cause, "Install it, or give its whole path.")
        self.program = Path(found).absolute()
        self.files = {word: file for word in words[1:] if (file := _file_named(word))}
        self.arguments = [str(self.files.get(word, word)) for word in words[1:]]
        self.settings = _settings_in(Path(home).expanduser()) if home else {}
        # The command may be private, so results hold only this. Two versions never share a score.
        contents = [file.read_bytes() for file in self.files.values()]
        self.label = f"{self.program.stem} {digest(command, self.settings, contents)}"

    def run(self, task: str, model: Model, copy: Workspace, seconds: float) -> Fields:
        """The fields of a `Result` that tell how the program ended."""
        # Programs take a first `-` for an option, `@` for a file, and `/` or `!` for a command.
        task = task if task[:1].isalnum() else f"Task: {task}"
        with Enclosure(model, copy) as inside:
            values = {name: inside.variables[variable] for name, variable in VALUES.items()}
            self._let_it_start(inside)
            self._write_settings(inside, values)
            values["task"] = task
            inside.variables |= {name: fill(text, values) for name, text in self.variables.items()}
            command = [str(self.program), *(fill(word, values) for word in self.arguments)]
            is_placed = any(
                "{task}" in text for text in [*self.arguments, *self.variables.values()]
            )
            fields = inside.run(command, seconds, {0: "answered"}, "" if is_placed else task)
        if not fields["requests"] and fields["stop"] not in ("time_limit", "refused", "error"):
            said = "\n".join([fields["answer"], *fields["log"]]).strip()[-600:] or "nothing"
            cause = f"{self.program.name} ended before it asked the model. It printed: {said}"
            cure = "Point it at {url}, with the key {key}. If it misses a file, add --allow."
            raise LessonkitError(cause, f"{cure} {EXAMPLES}")
        return fields

    def _let_it_start(self, inside: Enclosure) -> None:
        """Let it read what it was installed with, which is often in the user's home folder."""
        needed, real = [self.program, *self.files.values()], self.program.resolve()
        if packages := [folder for folder in real.parents if folder.name == "node_modules"]:
            needed += [packages[-1], *map(Path, filter(None, [shutil.which("node")]))]
        for folder in {self.program.parent, real.parent}:
            if is_environment(folder.parent) and (folder / "python").exists():
                inside.copy.runner.add_python(folder / "python")
        inside.paths = with_targets(needed, Access.READ) | inside.paths

    def _write_settings(self, inside: Enclosure, values: Mapping[str, str]) -> None:
        """Give it a new home, whatever is allowed, so that the user's own settings are safe."""
        home = inside.scratch / "home"
        home.mkdir()
        inside.variables |= {"HOME": str(home), "USERPROFILE": str(home)}
        in_quotes = {name: json.dumps(value)[1:-1] for name, value in values.items()}
        for name, text in self.settings.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(fill(text, in_quotes).encode())


def fill(text: str, values: Mapping[str, str]) -> str:
    """The text with its placeholders filled in. One pass, so braces in a value stay as they are."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)


def _words_of(command: str) -> list[str]:
    """The command's words. No shell will see them, so the task stays one argument."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise LessonkitError(f"Could not read --agent-command: {error}.", EXAMPLES) from error
    for word in words:
        if "{task}" in word and not re.fullmatch(r"([\w-]+=)?\{task\}", word):
            cause = f"In {word!r}, a shell or another program could run the task's text as code."
            cure = "Make {task} a word of its own. Or leave it out, and read standard input."
            raise LessonkitError(cause, cure)
        if word in ("|", "||", "&&", ";", "<", ">"):
            cure = "Put those steps in a script, and name the script."
            raise LessonkitError(f"No shell runs --agent-command, so {word} can't work.", cure)
        if (whole := PLACEHOLDER.fullmatch(word)) and whole[1] not in ("task", *VALUES):
            cure = "Use {task}, {url}, {key}, {model} or {context}."
            raise LessonkitError(f"There is no placeholder {word}.", cure)
    return words


def _file_named(word: str) -> Path | None:
    """The user's file that a word such as ./agent.py names. A bare name is in the task's copy."""
    if not (word.startswith(("./", "../", "~/")) or Path(word).is_absolute()):
        return None
    return Path(word).expanduser().resolve() if Path(word).expanduser().is_file() else None


def _settings_in(folder: Path) -> dict[str, str]:
    """Each file's text, by its path in the folder."""
    cure = f"Give --agent-home a folder with only the agent's settings, as text. {EXAMPLES}"
    if not folder.is_dir():
        raise LessonkitError(f"There is no folder {folder}.", cure)
    settings = {}
    for number, path in enumerate(folder.rglob("*")):
        if number == MOST_SETTINGS:
            raise LessonkitError(f"{folder} holds more than {MOST_SETTINGS} files.", cure)
        if path.is_file():
            if (text := text_of(path.read_bytes())) is None:
                raise LessonkitError(f"{path} is not text.", cure)
            settings[path.relative_to(folder).as_posix()] = text
    return dict(sorted(settings.items()))
