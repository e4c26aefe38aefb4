"""`CodeMap`: a project's pieces, found by path, by name or by their words."""

import gc
import hashlib
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from lessonkit.codemap import tables
from lessonkit.codemap.folder import Progress, folder_for, locked, unusable
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import Role, is_mapped, role_of
from lessonkit.codemap.splitting import split
from lessonkit.codemap.stored_masks import with_chat_masks, with_stored_masks
from lessonkit.codemap.tables import COLUMNS, as_piece
from lessonkit.codemap.words import any_of, phrase
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.text import MAX_FILE_BYTES, text_of

MAX_BYTES = 1_000_000  # A larger file is data, or was generated. A notebook may hold pictures.
BATCH = 200  # Files between two saves, and so the most that a kill can lose.
TITLE_WEIGHT = 4.0  # A word in a name or a heading counts as much as this many in the text.
DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
NAMED = "id IN (SELECT id FROM names WHERE name = ?)"
CODE_FIRST = "ORDER BY role != 'code', path, start"

T = TypeVar("T")


class CodeMap:
    """The map of one project. It answers for the files as they were at the last `update()`.

    `progress(line)` hears what is being waited for. `skipped` says why files were left out.
    """

    def __init__(self, sandbox: Sandbox, progress: Progress | None = None) -> None:
        self.sandbox, self.progress = sandbox, progress or (lambda line: None)
        self.skipped: dict[str, str] = {}
        self._updated = False
        self._names: dict[str, list[str]] = {}

    def update(self) -> list[str]:
        """Catch up with the files. Returns the paths that were added, changed or removed."""
        self._updated, self._names = True, {}
        with locked(self.sandbox.root, self.progress) as folder, _without_gc():
            tables.remove_older(folder)
            return self._using(self._catch_up, repair=self._delete)

    def left_out(self) -> str:
        """A note for the user that names the files that were skipped. Empty if none was."""
        reasons = [
            self.skipped[path] for path in sorted(self.skipped, key=lambda p: role_of(p) != "code")
        ]
        more = f" And {len(reasons) - 3} more files." if reasons[3:] else ""
        return f"Left out: {' '.join(reasons[:3])}{more}" if reasons else ""

    def files(self) -> dict[str, int]:
        """Each file's path, and how many pieces it has."""
        return dict(self._rows("SELECT path, pieces FROM files WHERE pieces ORDER BY path"))

    def called(self, name: str) -> list[str]:
        """The paths of the files with this name, such as `utils.py`."""
        if not self._names:
            for path in self.files():
                self._names.setdefault(path.rpartition("/")[2], []).append(path)
        return self._names.get(name, [])

    def pieces(self, path: str) -> list[Piece]:
        return self._pieces("path = ? ORDER BY id", path)

    def shown(self, piece: Piece) -> Piece:
        """A piece for a model, with masks that an edit of its file can keep."""
        return with_chat_masks(piece, self.sandbox)

    def at(self, path: str, line: int) -> Piece | None:
        """The piece that holds a line."""
        found = self._pieces("path = ?1 AND start <= ?2 AND ?2 <= end", path, line)
        return found[-1] if found else None

    def definitions(self, name: str) -> list[Piece]:
        """Where `total`, `Cart.total` or `cart.total` is defined. The project's code is first."""
        qualifier, _, name = name.rpartition(".")
        found, owner = self._pieces(f"{NAMED} {CODE_FIRST}", name), qualifier.rpartition(".")[2]
        if not owner:
            return found
        members = [piece for piece in found if piece.owner == owner]
        return members or [p for p in found if not p.owner and f"/{owner}" in f"/{p.path}"]

    def meant_by(self, name: str, user: Piece) -> list[Piece]:
        """What a name in a piece's code may stand for: that file's own, or else the project's."""
        found = self._pieces(f"{NAMED} AND +path = ?", name, user.path)
        return found or self._pieces(f"{NAMED} AND role = 'code' LIMIT 20", name)

    def callers(self, name: str) -> list[tuple[Piece, int]]:
        """The pieces whose code uses a name, each with the line. The project's code is first."""
        name = name.rpartition(".")[2]
        mentions = self._pieces(f"kind != 'prose' AND instr(text, ?) {CODE_FIRST} LIMIT 2000", name)
        using = [(piece, piece.uses.get(name)) for piece in mentions if name in piece.words]
        return [(piece, line) for piece, line in using if line]

    def containing(self, text: str, count: int) -> list[Piece]:
        """Up to `count` pieces of the project's own code that hold exactly this text."""
        where = "id IN (SELECT rowid FROM piece_words(?)) AND role = 'code' AND instr(text, ?)"
        return self._pieces(f"{where} LIMIT ?", phrase(text), text, count)

    def matching(self, text: str, roles: Collection[Role], count: int) -> dict[Piece, float]:
        """The `count` pieces that match the text's words best, with their BM25 scores."""
        best = self._best("piece", text, roles, count)
        rows = self._rows(f"SELECT id, {COLUMNS} FROM pieces WHERE id IN ({_marks(best)})", *best)
        return {as_piece(row[1:]): best[row[0]] for row in rows}

    def matching_files(self, text: str, roles: Collection[Role], count: int) -> dict[str, float]:
        """The same for whole files."""
        best = self._best("file", text, roles, count)
        rows = self._rows(f"SELECT id, path FROM files WHERE id IN ({_marks(best)})", *best)
        return {path: best[number] for number, path in rows}

    def _best(self, kind: str, text: str, roles: Collection[Role], count: int) -> dict[int, float]:
        query = f"""SELECT id, -bm25({kind}_words, {TITLE_WEIGHT}, 1) AS score
            FROM {kind}_words(?) CROSS JOIN {kind}s ON id = {kind}_words.rowid
            WHERE role IN ({_marks(roles)}) ORDER BY score DESC LIMIT ?"""
        return dict(self._rows(query, any_of(text), *roles, count))

    def _pieces(self, where: str, *values: object) -> list[Piece]:
        rows = self._rows(f"SELECT {COLUMNS} FROM pieces WHERE {where}", *values)
        return [as_piece(row) for row in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self._updated:
            self.update()
        return self._using(lambda db: db.execute(query, values).fetchall(), repair=self._rebuild)

    def _using(self, work: Callable[[sqlite3.Connection], T], repair: Callable[[], object]) -> T:
        """Do some work on the database. If that turns out damaged, repair it and try once more."""
        folder = folder_for(self.sandbox.root)
        for last_try in (False, True):
            try:
                with closing(tables.connect(folder)) as database:
                    return work(database)
            except sqlite3.DatabaseError as error:
                if last_try or not error.sqlite_errorname.startswith(DAMAGED):
                    raise unusable(folder, error) from error
                repair()
        raise AssertionError

    def _delete(self) -> None:
        (folder_for(self.sandbox.root) / tables.FILE).unlink()

    def _rebuild(self) -> None:
        self._delete()
        self.update()

    def _catch_up(self, database: sqlite3.Connection) -> list[str]:
        self.skipped = {}
        old, changed = dict(database.execute("SELECT path, digest FROM files")), []
        paths = self._listing()
        for number, path in enumerate(paths):
            if number % BATCH == 0:
                database.commit()
                self.progress(f"Mapping the project: {number:,} of {len(paths):,} files")
            try:
                data = self._read(path)
                # A hash, since a quick edit can leave a file's size and time as they were.
                digest = hashlib.sha256(data).hexdigest()[:32]
                if digest != old.get(path):
                    if (text := text_of(data)) is None:
                        raise ToolError(f"{path} is a binary file.")
                    pieces = split(path, with_stored_masks(text, path))
                    if path in old:
                        tables.remove(database, path)
                    tables.add(database, path, digest, pieces)
                    changed += [path] if pieces or path in old else []
                old.pop(path, None)
            except (ToolError, OSError, UnicodeError) as error:
                self.skipped[path] = str(error)
        for path in old:
            tables.remove(database, path)
        database.commit()
        return sorted([*changed, *old])

    def _listing(self) -> list[str]:
        self.progress("Listing the project's files")
        try:
            return [path for path in self.sandbox.files() if is_mapped(path)]
        except ToolError as error:
            hint = "Name the folder of one project, with --project DIR."
            raise LessonkitError(f"Cannot index {self.sandbox.root}. {error}", hint) from error

    def _read(self, path: str) -> bytes:
        path.encode()  # SQLite takes only valid Unicode.
        limit = MAX_FILE_BYTES if path.endswith(".ipynb") else MAX_BYTES
        with open(f"{self.sandbox.root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123
            if os.fstat(file.fileno()).st_size > limit:
                raise ToolError(f"{path} is over {limit // 10**6} MB.")
            return file.read()  # The sandbox listed it, so it may be read.


@contextmanager
def _without_gc() -> Iterator[None]:
    """Syntax trees have no cycles, and looking for some takes a fifth of the time to parse."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
