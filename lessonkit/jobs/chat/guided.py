"""A turn for a small model: code finds the function and shows it, and the model rewrites it."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

from lessonkit.actions.answer import GUIDED_TOKENS
from lessonkit.agent.run import Run
from lessonkit.codemap.pieces import Piece, pieces
from lessonkit.errors import ToolError
from lessonkit.jobs.chat.events import Event, Note
from lessonkit.jobs.chat.expecting import with_true_values
from lessonkit.jobs.chat.orders import order_for
from lessonkit.jobs.chat.subject import requests_in
from lessonkit.jobs.chat.turn import Feedback, Turn
from lessonkit.model.reply import estimate
from lessonkit.patching.checkpoints import ChangedMeanwhile
from lessonkit.patching.patch import Patch
from lessonkit.project.text import text_of

if TYPE_CHECKING:
    from lessonkit.jobs.chat.job import Chat

RETRIES = 2
NO_CODE = "The model wrote no code that could be used. Ask for less, or say how to do it."
RECORDED = "The model guessed wrong. These are the values that the code gives: are they right?"
STILL_FAILING = "The change is written, and tests still fail. /undo takes it back."


class GuidedTurn(Turn):
    def __init__(self, chat: "Chat", message: str) -> None:
        super().__init__(chat)
        self.requests = requests_in(message)
        self.order = order_for(self.requests[0], chat)
        self.misses: list[str] = []  # the answers to this order that went back to the model
        self.failures: dict[str, str] = {}
        self.gave_up = ""

    def prepare(self, run: Run) -> None:
        run.task = self._prompt()

    def play(self, run: Run) -> Iterator[Event]:
        yield Note(self.order.title)
        yield from super().play(run)
        run.warnings = []
        if self.gave_up:
            run.stop, run.error = "gave_up", self.gave_up
        elif run.stop == "reply_limit":  # What was cut off came after the code.
            run.stop = "answered"

    def after_answer(self, answer: str) -> Feedback:
        """Put the answer's code in its place. Returns an objection, or the next prompt."""
        chat, order = self.chat, self.order
        try:
            text = order.place(answer)
            if not (yield from self._save(text)):
                return f"{self.asked.reason}\n{order.reminder}" if self.asked.reason else None
        except ChangedMeanwhile:
            raise
        except ToolError as error:
            yield Note(f"That reply can't be used. {error}")
            return self._again(answer, str(error))
        if self.failures and order.may_record:
            recorded = with_true_values(chat.runners, order.path, text, list(self.failures))
            if recorded != text:
                yield Note(RECORDED)
                if not (yield from self._save(recorded)):
                    self.gave_up = STILL_FAILING
                    return None
        if self.failures:  # More than one would confuse it. A test of this very code is best.
            own = [name for name in self.failures if chat.subject and chat.subject.names[0] in name]
            return self._again(answer, self.failures[[*own, *self.failures][0]])
        del self.requests[0]
        if not self.requests:
            return None
        self.order, self.misses = order_for(self.requests[0], chat), []
        yield Note(self.order.title)
        return self._prompt()

    def _prompt(self) -> str:
        """The order's prompt. Its reply is limited, since a small model may go on for ever."""
        tokens = self.order.tokens or estimate(self.order.shown) + GUIDED_TOKENS
        self.chat.agent.max_tokens = min(tokens, self.chat.model.reply_tokens)
        return self.order.prompt

    def _save(self, text: str) -> Generator[Event, None, bool]:
        """Whether the user let the order's file have this text. If so, the tests are offered."""
        chat = self.chat
        change = Patch().with_text(chat.sandbox, self.order.path, text)
        if not (yield from self.write(change, whole=True)):
            return False
        chat.subject = self.order.subject or _new_function(change) or chat.subject
        self.failures = yield from self.offer_tests()
        return True

    def _again(self, answer: str, objection: str) -> str | None:
        """What to tell the model, unless it has had its tries or is repeating itself."""
        if answer in self.misses or len(self.misses) == RETRIES:
            self.gave_up = STILL_FAILING if self.failures else NO_CODE
            return None
        self.misses.append(answer)
        return f"{objection}\n\n{self.requests[0]}\n{self.order.reminder}"


def _new_function(change: Patch) -> Piece | None:
    [(path, sides)] = change.files.items()
    old, new = (pieces(path, text_of(data or b"") or "") for data in sides)
    names = {piece.name for piece in old}
    return next((p for p in new if p.kind == "function" and p.name not in names), None)
