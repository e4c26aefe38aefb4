"""`Index`: search a project's docs and code."""

from collections.abc import Callable

from lessonkit.codemap.folder import Progress
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.meaning import NEAREST, embed_all
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.searching import search
from lessonkit.errors import LessonkitError
from lessonkit.project.sandbox import Sandbox


class Index:
    """A project's map, and its vectors in Chroma. Every search first catches up with the files.

    `progress(done, total)` hears how many files are embedded, and `waiting(line)` of any wait.
    `skipped` says why files were left out, and `note` what the last search had to do without.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        progress: Callable[[int, int], None] | None = None,
        *,
        waiting: Progress | None = None,
    ) -> None:
        self.sandbox, self._progress, self._map = sandbox, progress, CodeMap(sandbox, waiting)
        self.skipped: dict[str, str] = {}
        self.note = ""

    def update(self) -> list[str]:
        """Embed all that is new or changed, and forget what is gone. Returns those files' paths."""
        changed, self.skipped = self._map.update(), self._map.skipped
        embed_all(self._map, self._progress)
        return changed

    def search(self, query: str, count: int = 5, *, prefer_docs: bool = False) -> list[Piece]:
        """The `count` passages that fit `query` best, best first."""
        query = query.encode(errors="replace").decode()
        if not query.strip():
            raise LessonkitError("The query is empty.", "Say in a few words what to look for.")
        if not 1 <= count <= NEAREST:
            raise LessonkitError(f"Cannot give {count} hits.", f"Ask for 1 to {NEAREST}.")
        self._map.update()
        self.skipped = self._map.skipped
        found, self.note = search(query, self._map, prefer_docs=prefer_docs, counted=self._progress)
        return [self._map.shown(each.piece) for each in found[:count]]
