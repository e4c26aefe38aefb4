"""A conversation that outlives its process. The disk keeps all of it; the model gets what fits."""

import shutil
from datetime import UTC, datetime

from lessonkit.agent import memory_files as files
from lessonkit.agent.budget import estimate
from lessonkit.agent.memory_files import VERSION, Summary, Turn
from lessonkit.agent.run import Run
from lessonkit.model.chat import Model
from lessonkit.model.reply import Message
from lessonkit.project.masking import without_numbers

Messages = list[Message]

SUMMARISE = (
    "Summarise the conversation above in a few short sentences. "
    "Keep every name, number, file and decision that the user gave."
)


class Memory:
    """A named conversation: `agent.run(question, memory.recall(model))`, then `remember(run)`."""

    def __init__(self, name: str) -> None:
        self.name = files.folder_name(name)
        self.folder = files.root() / self.name

    @staticmethod
    def names() -> list[str]:
        """The memories that hold at least one turn."""
        found = {path.parent.name for path in files.root().glob("*/*.turn.json")}
        return sorted(name for name in found if files.NAME.fullmatch(name))

    def remember(self, run: Run) -> None:
        """Add a run as the newest turn. Once this returns, the turn is on disk."""
        turn = Turn(
            version=VERSION,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            model=run.model,
            question=run.task,
            calls=run.calls,
            answer=run.answer,
            stop=run.stop,
        )
        with files.locked():
            taken = [*files.numbered(self.folder, "turn"), *files.numbered(self.folder, "summary")]
            files.write(self.folder, max(taken, default=0) + 1, turn)

    def turns(self) -> list[Turn]:
        """The full record, oldest first, summarised or not."""
        return list(self._turns_after(0).values())

    def summary(self) -> str:
        """What stands in for the old turns. It is empty until they no longer fit."""
        return self._newest_summary()[1]

    def recall(self, model: Model, tokens: int | None = None) -> Messages:
        """The history for the next run, in about `tokens` (default: a quarter of the context)."""
        tokens = tokens or model.context_tokens // 4
        covered, summary = self._newest_summary()
        turns = self._turns_after(covered)
        if estimate(history(summary, list(turns.values()))) > tokens:
            # Going down to half leaves room, so that the next few turns need no new summary.
            while old := oldest(turns, keep=tokens // 2, most=model.context_tokens // 2):
                written = summarise(model, summary, [turns[n] for n in old], tokens // 4)
                if not written:
                    break  # These turns are cut short for now, and summarised next time.
                summary = written
                self._keep(summary, model, old[-1], turns[old[-1]])
                turns = {n: turn for n, turn in turns.items() if n > old[-1]}
        messages = shorten(history(summary, list(turns.values())), tokens)
        # The number of an old mask may stand for another credential now.
        return [each | {"content": without_numbers(each["content"])} for each in messages]

    def forget(self) -> None:
        """Delete this memory, with its summaries and any damaged files."""
        with files.locked():
            if self.folder.exists():
                shutil.rmtree(self.folder)

    def _turns_after(self, number: int) -> dict[int, Turn]:
        paths = files.numbered(self.folder, "turn")
        return {n: files.read(path, Turn) for n, path in paths.items() if n > number}

    def _newest_summary(self) -> tuple[int, str]:
        paths = files.numbered(self.folder, "summary")
        return (max(paths), files.read(paths[max(paths)], Summary).text) if paths else (0, "")

    def _keep(self, text: str, model: Model, number: int, last: Turn) -> None:
        with files.locked():
            # The user may have forgotten this memory while the model was writing.
            path = files.numbered(self.folder, "turn").get(number)
            if path and files.read(path, Turn) == last:
                summary = Summary(version=VERSION, model=model.label, text=text)
                files.write(self.folder, number, summary)


def history(summary: str, turns: list[Turn]) -> Messages:
    """Questions and answers only: tool results are long, and the files may have changed since."""
    pairs = [("What have we said so far?", summary)] if summary else []
    pairs += [(turn.question, turn.answer or f"(No answer: {turn.stop}.)") for turn in turns]
    return [
        {"role": role, "content": text}
        for pair in pairs
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]


def oldest(turns: dict[int, Turn], keep: int, most: int) -> list[int]:
    """The turns to summarise next: about `most` tokens of them at a time, and never the newest."""
    sizes = {number: estimate(history("", [turn])) for number, turn in turns.items()}
    left, taken = sum(sizes.values()), 0
    chosen: list[int] = []
    for number in list(turns)[:-1]:
        if left - taken <= keep or (chosen and taken + sizes[number] > most):
            break
        chosen.append(number)
        taken += sizes[number]
    return chosen


def summarise(model: Model, summary: str, turns: list[Turn], tokens: int) -> str:
    return summary_of(model, history(summary, turns), tokens)


def summary_of(model: Model, messages: Messages, tokens: int) -> str:
    """The model's summary of some questions and answers. It may be empty."""
    said = shorten(messages, model.context_tokens // 2)
    transcript = "\n".join(f"{message['role']}: {message['content']}" for message in said)
    request = [{"role": "user", "content": f"{transcript}\n\n{SUMMARISE}"}]
    return model.chat(request, max_tokens=max(tokens, 64)).text.strip()


def shorten(messages: Messages, tokens: int) -> Messages:
    """Cut the middle out of the longest messages until all fit, or else drop the oldest pair."""
    messages = [dict(message) for message in messages]
    while messages and estimate(messages) > tokens:
        longest = max(messages, key=lambda message: len(message["content"]))
        text = longest["content"]
        if len(text) > 120:
            longest["content"] = f"{text[: len(text) // 2]} [...] {text[-len(text) // 4 :]}"
        else:
            del messages[:2]
    return messages
