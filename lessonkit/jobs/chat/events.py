"""What a chat gives to whoever shows it, beside the loop's own events."""

from dataclasses import dataclass
from typing import Literal

from lessonkit.agent import loop

RIGHTS = "It runs with your rights, and can do anything that you can."
CONFINED = "It runs confined, because a change was written unread."


@dataclass
class Note:
    """Something that code, and not the model, has to say."""

    text: str
    kind: Literal["remark", "waiting", "result", "diff"] = "remark"


@dataclass
class Approval:
    """A question for the user. Answer it before you take the next event: silence is a no."""

    kind: Literal["change", "command", "tests", "call", "commit", "steps"]
    question: str
    shown: str = ""  # the diff, the command, the call or the commit
    approved: bool = False
    always: bool = False
    reason: str = ""
    unread: bool = False  # It was approved without a look of its own, so it runs confined.
    must_be_read: bool = False  # It can't be confined here, or it is a patch that is in doubt.
    only_once: bool = False  # "Always" is no more than a yes to it.
    rule: str = ""  # A pattern such as `ruff *`, which the user may allow for the project.
    keeps_rule: bool = False

    def approve(self, always: bool = False, *, unread: bool = False, rule: bool = False) -> None:
        """Say yes. With `always`, this chat won't ask again about anything in the same `scope`.

        With `rule`, no chat in this project will ask about a command that fits this one's `rule`.
        """
        self.always, self.keeps_rule = always and bool(self.scope), rule and bool(self.rule)
        self.unread = unread or self.always or self.keeps_rule
        self.approved = not (self.unread and self.must_be_read)

    def refuse(self, reason: str = "") -> None:
        """Say no. The model is told the reason."""
        self.approved = self.always = self.keeps_rule = False
        self.reason = reason.strip()

    @property
    def scope(self) -> str:
        """What "always" would allow, in words. It is empty if "always" is not offered."""
        if self.must_be_read or self.only_once:
            return ""
        return {
            "change": "every change to a file",
            "tests": "the tests after every change, confined",
            "command": "this exact command, confined",
            "call": "this exact call",
        }.get(self.kind, "")

    @property
    def refusal(self) -> str:
        """What the model is told after a no."""
        advice = f"They said: {self.reason}" if self.reason else "Don't try it another way."
        return f"Refused: the user did not approve this. {advice}"


Event = loop.Event | Note | Approval
