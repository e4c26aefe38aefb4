"""What a chat gives to whoever shows it, beside the loop's own events."""

from collections.abc import Iterator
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

    kind: Literal["change", "command", "tests", "call"]
    question: str
    shown: str = ""  # the diff, the command or the call
    approved: bool = False
    always: bool = False
    reason: str = ""
    unread: bool = False  # It was approved without a look of its own, so it runs confined.
    must_be_read: bool = False  # It can't be confined here, or it is a patch that is in doubt.

    def approve(self, always: bool = False, *, unread: bool = False) -> None:
        """Say yes. With `always`, this chat won't ask again about anything in the same `scope`."""
        self.always, self.unread = always and not self.must_be_read, unread
        self.unread |= self.always
        self.approved = not (self.unread and self.must_be_read)

    def refuse(self, reason: str = "") -> None:
        """Say no. The model is told the reason."""
        self.approved, self.always, self.reason = False, False, reason.strip()

    @property
    def scope(self) -> str:
        """What "always" would allow, in words."""
        return {
            "change": "every change to a file",
            "tests": "the tests after every change, confined",
            "command": "this exact command, confined",
        }.get(self.kind, "this exact call")

    @property
    def refusal(self) -> str:
        """What the model is told after a no."""
        advice = f"They said: {self.reason}" if self.reason else "Don't try it another way."
        return f"Refused: the user did not approve this. {advice}"


Event = loop.Event | Note | Approval


class Permissions:
    """Asks the user, unless they have said "always" to the same thing."""

    def __init__(self) -> None:
        self._allowed: set[tuple[str, str]] = set()

    def ask(self, approval: Approval) -> Iterator[Event]:
        key = (approval.kind, "" if approval.kind == "change" else approval.shown)
        if key not in self._allowed or approval.must_be_read:
            yield approval
        else:
            approval.approve(unread=True)
            if approval.kind == "change":
                yield Note(approval.shown, "diff")
        if approval.always:
            self._allowed.add(key)
