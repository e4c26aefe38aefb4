"""The map on disk: an SQLite database of a project's files, pieces, names and words."""

import sqlite3
from pathlib import Path
from typing import Any

from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import role_of
from lessonkit.codemap.words import spaced

FILE = "map-4.sqlite3"  # A new name whenever the tables, the splitter or the masks change.
COLUMNS = "path, kind, names, start, end, text, owner, remark"
TABLES = f"""
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path UNIQUE, digest, role, pieces);
CREATE TABLE IF NOT EXISTS pieces (id INTEGER PRIMARY KEY, role, {COLUMNS});
CREATE TABLE IF NOT EXISTS names (name, id, PRIMARY KEY (name, id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_path ON pieces (path);
CREATE VIRTUAL TABLE IF NOT EXISTS file_words USING fts5(title, text, tokenize=porter, content='');
CREATE VIRTUAL TABLE IF NOT EXISTS piece_words USING fts5(title, text, tokenize=porter, content='');
"""


def remove_older(folder: Path) -> None:
    """A map under an older name may hold credentials that are masked now."""
    for older in set(folder.glob("map-*.sqlite3")) - {folder / FILE}:
        older.unlink(missing_ok=True)


def connect(folder: Path) -> sqlite3.Connection:
    database = sqlite3.connect(folder / FILE, timeout=60)
    try:
        database.executescript(TABLES)
    except sqlite3.Error:
        database.close()
        raise
    return database


def as_piece(row: tuple[Any, ...]) -> Piece:
    path, kind, names, *rest = row
    return Piece(path, kind, tuple(names.split()), *rest)


def add(database: sqlite3.Connection, path: str, digest: str, pieces: list[Piece]) -> None:
    role, entries = role_of(path), [_entry(piece) for piece in pieces]
    file = [path, digest, role, len(pieces)]
    number = database.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", file).lastrowid
    words = "INSERT INTO {}(rowid, title, text) VALUES (?, ?, ?)"
    database.execute(words.format("file_words"), [number, *_whole(path, entries)])
    for p, entry in zip(pieces, entries, strict=True):
        row = [role, path, p.kind, " ".join(p.names), p.start, p.end, p.text, p.owner, p.remark]
        added = database.execute(f"INSERT INTO pieces VALUES (NULL{', ?' * 9})", row)
        for name in p.names:
            database.execute("REPLACE INTO names VALUES (?, ?)", [name, added.lastrowid])
        database.execute(words.format("piece_words"), [added.lastrowid, *entry])


def remove(database: sqlite3.Connection, path: str) -> None:
    """The tables of words keep no copy of the text, so they must be told what to forget."""
    forget = "INSERT INTO {0}({0}, rowid, title, text) VALUES ('delete', ?, ?, ?)"
    rows = database.execute(f"SELECT id, {COLUMNS} FROM pieces WHERE path = ? ORDER BY id", [path])
    pieces = {row[0]: as_piece(row[1:]) for row in rows}
    entries = {number: _entry(piece) for number, piece in pieces.items()}
    names = [(name, number) for number, piece in pieces.items() for name in piece.names]
    database.executemany("DELETE FROM names WHERE name = ? AND id = ?", names)
    database.executemany(forget.format("piece_words"), [(n, *e) for n, e in entries.items()])
    for (number,) in database.execute("SELECT id FROM files WHERE path = ?", [path]).fetchall():
        database.execute(forget.format("file_words"), [number, *_whole(path, [*entries.values()])])
    database.execute("DELETE FROM pieces WHERE path = ?", [path])
    database.execute("DELETE FROM files WHERE path = ?", [path])


def _entry(piece: Piece) -> tuple[str, str]:
    return spaced(piece.title), spaced(f"{piece.remark}\n{piece.text}")


def _whole(path: str, entries: list[tuple[str, str]]) -> tuple[str, str]:
    return spaced(path.rpartition(".")[0] or path), "\n".join(text for _, text in entries)
