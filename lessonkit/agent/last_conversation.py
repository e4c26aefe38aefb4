"""A project's last conversation, for `chat --continue`. It is a memory that needs no name."""

import shutil
import time
from pathlib import Path

from lessonkit.agent import memory_files as files
from lessonkit.agent.memory import Memory
from lessonkit.agent.run import Run
from lessonkit.paths import kept_for
from lessonkit.project.masking import masked_output

MOST_KEPT = 3  # for one project, so that chats which are open together lose nothing


class LastConversation(Memory):
    """It goes on with the project's last conversation, or with `resume=False` it starts the next.

    Nobody has asked for it to be kept, so it keeps little: no excerpts, calls or credentials.
    """

    def __init__(self, project: str | Path = ".", resume: bool = True) -> None:
        self.all = kept_for(Path(project).expanduser().resolve(), "conversations")
        earlier = self._newest_first() if resume else []
        self.folder = earlier[0] if earlier else self.all / str(time.time_ns())
        self.name = self.folder.name

    def remember(self, run: Run) -> None:
        self.all.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        words = {"task": masked_output(run.task), "answer": masked_output(run.answer)}
        super().remember(run.model_copy(update={**words, "steps": []}))
        with files.locked():
            for folder in self._newest_first()[MOST_KEPT:]:
                shutil.rmtree(folder)

    def forget(self) -> None:
        """Delete all the conversations that are kept for the project."""
        with files.locked():
            if self.all.exists():
                shutil.rmtree(self.all)

    def _newest_first(self) -> list[Path]:
        turns = sorted(self.all.glob("*/*.turn.json"), key=lambda f: (f.stat().st_mtime_ns, f))
        return list(dict.fromkeys(file.parent for file in reversed(turns)))
