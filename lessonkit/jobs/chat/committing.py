"""`/commit`: choose the files, get a message, show both, and commit with the user's rights."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.chat import uncommitted
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.jobs.chat.state import ChatState
from lessonkit.jobs.chat.uncommitted import UNTRACKED, Changed
from lessonkit.process import run_limited, scratch_folder
from lessonkit.project.masking import credentials_in
from lessonkit.project.repository import Repository, git, git_without_filters
from lessonkit.project.secrets import SHARED, has_secret_name
from lessonkit.project.text import MAX_FILE_BYTES, text_of, without_terminal_codes
from lessonkit.wording import some

WRITE = (
    "Write a Git commit message for this diff: a short subject in the imperative, and a body "
    "only if the reason needs one. Reply with the message and nothing else."
)
LABEL = re.compile(r"(?im)^[^\w\n]*(commit message|subject|body)\**:\**\s*")  # Models add these.
NO_HOOKS = "--no-verify"
HOOK_SECONDS = 600


class Choice(NamedTuple):
    files: list[Changed]
    is_staged: bool
    secret: list[str]  # They are in `files` only if the user has staged them.
    others: list[str]  # They have changed too, and are left out.


def commit(chat: ChatState, typed: str) -> Iterator[Event]:
    """/commit [MESSAGE]: Commit what is staged, or else your changes. You approve it first."""
    if not (repository := Repository.around(chat.sandbox.root)):
        raise LessonkitError("This project is in no Git repository.", "Type /run git init.")
    skips_hooks, message = typed.split()[:1] == [NO_HOOKS], typed.removeprefix(NO_HOOKS).strip()
    if message.startswith("-"):
        raise LessonkitError(f"/commit has one option, {NO_HOOKS}.", "Type the message as it is.")
    yield Note("Looking for changes", "waiting")
    choice = choose(chat, repository)
    if not choice.files:
        yield Note("\n".join(["There is nothing to commit.", *_left_out(choice)]), "result")
        return
    stamps, wish = _stamps(chat, choice), ""
    while True:
        if wish or not message:
            yield Note("Waiting for the model", "waiting")
            message = _message(chat, choice, wish)
        approval = _approval(chat, repository, choice, message, skips_hooks)
        if (yield from chat.ask(approval)):
            break
        if not approval.reason:
            yield Note("Nothing was committed.", "result")
            return
        wish = f"You wrote this:\n{message}\n\nChange it as I say: {approval.reason}"
    if (now := choose(chat, repository)).files != choice.files or _stamps(chat, now) != stamps:
        raise LessonkitError("The files have changed meanwhile.", "Type /commit again.")
    yield Note("Committing", "waiting")
    printed = _commit(chat, choice, message, skips_hooks)
    chat.to_tell.append(f"I committed {some([file.path for file in choice.files])}.")
    yield Note(printed, "result")


def choose(chat: ChatState, repository: Repository) -> Choice:
    """What is staged. Or else what Git tracks and what this chat made, but for secrets."""
    root = chat.sandbox.root
    staged = [  # A commit takes all of these, also from outside the project's folder.
        file._replace(path=os.path.relpath(repository.top / file.path, root).replace(os.sep, "/"))
        for file in uncommitted.changed(repository.top, ["--cached"]) or []
    ]
    rest = [*(uncommitted.changed(root, []) or []), *uncommitted.untracked(root)]
    own = chat.changes.chat_patch().files
    files = staged or [file for file in rest if file.state != UNTRACKED or file.path in own]
    secret = [file.path for file in files if _adds_a_secret(chat, file)]
    if not staged:
        rest = [file for file in rest if file.state == UNTRACKED and file.path not in own]
        files = [file for file in files if file.path not in secret]
    return Choice(files, bool(staged), secret, [file.path for file in rest])


def _adds_a_secret(chat: ChatState, file: Changed) -> bool:
    root, new = chat.sandbox.root, b""
    if file.state == "deleted":
        return False
    if has_secret_name(file.path) and not SHARED.search(file.path):
        return True
    if file.new:
        new = git(root, "cat-file", "blob", file.new) or b""
    elif (root / file.path).is_file():
        with (root / file.path).open("rb") as opened:
            new = opened.read(MAX_FILE_BYTES)
    if not (found := credentials_in(text_of(new[:MAX_FILE_BYTES]) or "", file.path)):
        return False
    old = git(root, "cat-file", "blob", file.old) if file.old else None
    return bool(found - credentials_in(text_of(old or b"") or "", file.path))


def _stamps(chat: ChatState, choice: Choice) -> dict[str, tuple[int, int]]:
    """The size and time of each file that will be taken from the disk."""
    stamps = {}
    for file in [] if choice.is_staged else choice.files:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = (chat.sandbox.root / file.path).lstat()
            stamps[file.path] = status.st_size, status.st_mtime_ns
    return stamps


def _message(chat: ChatState, choice: Choice, wish: str) -> str:
    """The model's message. It sees the masked diff, and what the user asked for in this chat."""
    paths = {file.path for file in choice.files}
    runs = [run for run in chat.runs if any(p.place.split(" in ")[-1] in paths for p in run.plan)]
    parts = [uncommitted.diff(chat.sandbox, choice.files, chat.model.page)]
    parts += [f"I had asked for this: {run.task[:200]}" for run in runs[-3:]]
    for run in chat.runs[-1:]:
        if "commit" in run.task.lower() and run.answer:
            parts.append(f"You have just said: {run.answer[-600:]}")
    request = "\n\n".join(filter(None, [*parts, WRITE, wish]))
    reply = chat.model.chat(
        [{"role": "user", "content": request}], max_tokens=chat.model.reply_tokens
    )
    block = re.search(r"(?s)```[^\n]*\n(.*?)```", reply.text)
    message = LABEL.sub("", block[1] if block else reply.text).replace("\0", "").strip()
    if not message or reply.finish == "length":
        raise LessonkitError("The model wrote no whole message.", "Type /commit MESSAGE.")
    return message


def _approval(
    chat: ChatState, repository: Repository, choice: Choice, message: str, skips_hooks: bool
) -> Approval:
    rows = [f"  {file.state.replace(UNTRACKED, 'new')}: {file.path}" for file in choice.files]
    heading = "The staged files:" if choice.is_staged else "The files:"
    shown = "\n".join([message, "", heading, *rows, *_left_out(choice)])
    doubts, is_unread = [], chat.runners.wrote_unread
    if choice.is_staged and choice.secret:
        doubts.append(f"You have staged what may be a secret, in {some(choice.secret)}.")
    if not skips_hooks and (hooks := repository.hooks()):
        doubts.append(f"Git's hooks will run with your rights: {', '.join(hooks)}.")
        if is_unread:
            doubts.append(
                f"They may run code that was written unread. /commit {NO_HOOKS} skips them."
            )
    if is_unread and repository != chat.repository:
        doubts.append(
            "Unread code may have made this repository, and Git runs what its settings name."
        )
    return Approval("commit", " ".join([*doubts, "Commit this?"]), shown, must_be_read=bool(doubts))


def _left_out(choice: Choice) -> list[str]:
    lines = []
    if choice.secret and not choice.is_staged:
        lines.append(f"Left out, as there may be a secret in it: {some(choice.secret)}.")
    if choice.others:
        why = "not staged" if choice.is_staged else UNTRACKED
        lines.append(f"Left out, as it is {why}: {some(choice.others)}.")
    return [*lines, "To choose the files yourself, stage them: /run git add PATH"] if lines else []


def _commit(chat: ChatState, choice: Choice, message: str, skips_hooks: bool) -> str:
    """What Git printed. If the commit fails, nothing stays staged that wasn't before."""
    env = {name: value for name, value in os.environ.items() if name != "LESSONKIT_API_KEY"}
    settings = ["-c", f"core.hooksPath={os.devnull}"] if skips_hooks else []

    def run(*words: str) -> str:
        ended = run_limited(["git", *settings, *words], chat.sandbox.root, env, HOOK_SECONDS)
        printed = without_terminal_codes(ended.output.decode(errors="replace")).strip()[-4000:]
        if ended.status or ended.limit:
            raise ToolError(f"{printed}\nGit failed, or was stopped. /run git status shows where.")
        return printed

    with scratch_folder() as scratch:
        (scratch / "message").write_bytes(message.encode(errors="replace"))
        (scratch / "paths").write_bytes(b"\0".join(os.fsencode(f.path) for f in choice.files))
        paths = [f"--pathspec-from-file={scratch / 'paths'}", "--pathspec-file-nul"]
        try:
            if not choice.is_staged:
                run("--literal-pathspecs", "add", *paths)
            return run("commit", "--cleanup=whitespace", f"--file={scratch / 'message'}")
        except BaseException:
            if not choice.is_staged:  # Not by `run`, which Stop would end too.
                git_without_filters(chat.sandbox.root, "--literal-pathspecs", "reset", "-q", *paths)
            raise
