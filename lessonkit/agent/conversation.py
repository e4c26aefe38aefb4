"""A conversation: each turn is sent after all the earlier ones, until they have to be compacted."""

from lessonkit.agent.memory import Messages, history, shorten, summary_of
from lessonkit.agent.run import Run, Step
from lessonkit.model.chat import Model
from lessonkit.model.reply import Learned, estimate


class Conversation:
    """`messages` only grows at its end, so a server reads only what is new."""

    def __init__(self, earlier: Messages | None = None) -> None:
        self.messages: Messages = list(earlier or [])
        self.learned = Learned()
        self._brief = list(self.messages)  # the same turns, as questions and answers alone
        self._newest: Messages = []
        self._counted = 0  # the tokens in its last request and reply, if the server said

    @property
    def tokens(self) -> int:
        """How much of the window it takes: by the server's count, or else by our estimate."""
        return self._counted or estimate(self.messages)

    def add(self, run: Run, question: str) -> None:
        """Keep a run as the newest turn. `question` is its task, less what code added to it."""
        said = [message for message in run.messages() if message["role"] != "system"]
        self._newest = said[len(run.history) :]
        answer = {"role": "assistant", "content": run.answer or f"(No answer: {run.stop}.)"}
        if self._newest[-1]["role"] != "assistant":  # Some servers insist on taking turns.
            self._newest.append(answer)
        self.messages += self._newest
        self._brief += [{"role": "user", "content": question}, answer]
        last = run.steps[-1] if run.steps else Step()
        self._counted = last.prompt_tokens + last.completion_tokens if last.prompt_tokens else 0

    def holds(self, text: str) -> bool:
        """Whether the model can still see this text."""
        return any(text in message["content"] for message in self.messages)

    def is_over(self, tokens: int) -> bool:
        """Whether it is longer than `tokens`, and has more than one turn to compact."""
        return len(self._brief) > 2 and estimate(self.messages) > tokens

    def compact(self, model: Model, tokens: int) -> None:
        """Shrink to well under `tokens`, since each compaction costs the server its cache.

        Older turns lose their tool results, and if that isn't enough they become a summary.
        The newest turn stays whole: the next question is most often about it.
        """
        older = self._brief[:-2]
        if estimate(older) > tokens // 4:
            summary = summary_of(model, older, tokens // 8)
            older = history(summary, []) if summary else shorten(older, tokens // 4)
        self._brief = [*older, *self._brief[-2:]]
        self.messages = [*older, *(self._newest or self._brief[-2:])]
