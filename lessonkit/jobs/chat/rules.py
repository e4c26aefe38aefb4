"""What the user has allowed: "always" for one chat, and rules such as `ruff *` for a project."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from lessonkit.confine import Level
from lessonkit.jobs.chat.events import Approval, Event, Note
from lessonkit.project.preferences import changing_preferences, preferences_of

# A word in which a shell finds nothing to run, no variable and no redirection.
WORD = r"""(?:[\w@%+=:,./*?~^-]|'[^'\n]*'|"[^"$`\\\n]*")+"""
PLAIN = rf"{WORD}(?: +{WORD})*"
CHANGES_GIT = re.compile(
    r"\bgit (-[cC] \S+ |--\S+ )*(add|am|branch|checkout|cherry-pick|commit|fetch|merge|mv|pull|push"
    r"|rebase|reset|restore|revert|rm|stash|switch|tag)(?![\w-])"
)
# After one of these, the next word says what runs, so it belongs in the rule.
LAUNCHER = re.compile(r"python[\d.]*|-m|node|npm|npx|pnpm|yarn|uvx?|poetry|pip3?|cargo|go|run|exec")
# No rule is offered for these. They delete, or run anything.
TOO_WIDE = re.compile(r"(ba|z|da)?sh|env|eval|xargs|find|time(out)?|sudo|rm|cd|-.*|.*[=*?].*")


def plain_commands(line: str) -> list[list[str]]:
    """The words of each command in a line. Empty if the line has any shell syntax but `&&`."""
    if not re.fullmatch(rf"{PLAIN}(?: *&& *{PLAIN})*", line.strip(" \n")):
        return []
    return [shlex.split(command) for command in re.findall(PLAIN, line)]


def allows(rules: list[str], line: str) -> bool:
    """Whether each command in the line fits a rule. A last `*` stands for any further words."""
    patterns = [words for rule in rules for words in plain_commands(rule)]

    def fits(words: list[str], pattern: list[str]) -> bool:
        *start, last = pattern
        return words[: len(start)] == start if start and last == "*" else words == pattern

    commands = plain_commands(line)
    if any(Path(words[0]).name == "git" for words in commands):  # Its history may hold secrets.
        return False
    return bool(commands) and all(any(fits(c, each) for each in patterns) for c in commands)


def rule_for(line: str) -> str:
    """The rule to offer for a command, such as `ruff *` or `npm run lint *`. It may be empty."""
    start = []
    for word in next(iter(plain_commands(line)), []):
        start.append(word)
        if not LAUNCHER.fullmatch(name := word.rpartition("/")[2]):
            rule = f"{shlex.join(start)} *"
            return rule if allows([rule], line) and not TOO_WIDE.fullmatch(name) else ""
    return ""


def keep_rule(root: Path, rule: str) -> str:
    """Save a rule for the project. Returns that in words."""
    with changing_preferences(root) as preferences:
        preferences.allowed = list(dict.fromkeys([*preferences.allowed, rule]))
    return f"In this project, `{rule}` now runs confined, unasked. /disallow takes that back."


class Permissions:
    """Asks the user, unless they have allowed the same thing before."""

    def __init__(self, root: Path, level: Level) -> None:
        self.root, self.can_confine = root, level == Level.SYSTEM
        self._always: set[tuple[str, str]] = set()

    def ask(self, approval: Approval) -> Iterator[Event]:
        key = (approval.kind, "" if approval.kind == "change" else approval.shown)
        if approval.scope and (key in self._always or self._has_a_rule(approval)):
            approval.approve(unread=True)
            if approval.kind == "change":
                yield Note(approval.shown, "diff")
        else:
            yield approval
        if approval.always:
            self._always.add(key)
        if approval.keeps_rule:
            yield Note(keep_rule(self.root, approval.rule))

    def _has_a_rule(self, approval: Approval) -> bool:
        rules = preferences_of(self.root).allowed if approval.kind == "command" else []
        return self.can_confine and allows(rules, approval.shown)
