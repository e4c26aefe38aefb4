"""One project's vectors in Chroma. A vector's id is a hash of its text, so it is never stale."""

import contextlib
import hashlib
import shutil
import sqlite3
import string
import sys
import zlib
from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lessonkit.codemap.folder import VERSION, About, unusable
from lessonkit.errors import LessonkitError

if TYPE_CHECKING:
    from lessonkit.codemap.embeddings import Vectors

OLDEST_SQLITE = (3, 35)  # On an older one, importing Chroma fails.
PAGE = 1000  # Rows in one request to Chroma, well under its limit.
NO_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation, " "))

T = TypeVar("T")


def bare(text: str) -> str:
    """Only the words: punctuation is a third of the tokens, and says little about the topic."""
    return " ".join(text.translate(NO_PUNCTUATION).split())


def id_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class Store:
    """An open Chroma collection. Each row is a vector and the path that its text came from."""

    def __init__(self, client: Any) -> None:
        self.rows: Any = client.get_or_create_collection(
            "passages",
            embedding_function=None,
            # Each opening replays the rows since the last sync, so keep them few.
            configuration={"hnsw": {"space": "cosine", "sync_threshold": 100}},
        )
        self.rows.get(limit=1, include=["embeddings"])  # Raises if Chroma has lost its vectors.

    def ids(self) -> set[str]:
        offsets = range(0, self.rows.count(), PAGE)
        pages = (self.rows.get(include=[], limit=PAGE, offset=offset) for offset in offsets)
        return {id_ for page in pages for id_ in page["ids"]}

    def get(self, ids: Collection[str]) -> dict[str, "Vectors"]:
        """The vectors that there are for these ids."""
        found = self.rows.get(ids=list({*ids}), include=["embeddings"]) if ids else None
        return dict(zip(found["ids"], found["embeddings"], strict=True)) if found else {}

    def add(self, ids: list[str], paths: list[str], vectors: "Vectors") -> None:
        self.rows.upsert(ids=ids, embeddings=vectors, metadatas=[{"path": p} for p in paths])

    def delete(self, ids: Collection[str]) -> None:
        listed = list(ids)
        for offset in range(0, len(listed), PAGE):
            self.rows.delete(ids=listed[offset : offset + PAGE])

    def nearest(self, vector: "Vectors", count: int) -> dict[str, str]:
        """The ids of the closest vectors, each with its path."""
        found = self.rows.query(query_embeddings=[vector], n_results=count, include=["metadatas"])
        paths = [row["path"] for row in found["metadatas"][0]]
        return dict(zip(found["ids"][0], paths, strict=True))


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise LessonkitError(
            f"This Python's SQLite, {sqlite3.sqlite_version}, is too old for search by meaning: "
            f"Chroma needs {'.'.join(map(str, OLDEST_SQLITE))}.",
            "Use a Python that brings its own SQLite, such as one from uv or conda: "
            "delete .venv, and run start.py with it.",
        )


def with_store(folder: Path, model: str, work: Callable[[Store], T]) -> T:
    """The result of `work` on the store in a locked folder. A damaged store is started afresh.

    A Chroma client keeps part of its data in memory and never sees another process's writes,
    so none outlives the lock.
    """
    require_sqlite()
    if "chromadb" not in sys.modules:
        with contextlib.chdir(folder):  # Importing Chroma reads the current folder's `.env`.
            import_module("chromadb")
    from chromadb.errors import ChromaError

    about = About.load(folder)
    # Chroma may crash on a damaged file, so look before it does. After a kill there is no seal.
    if (about.version, about.model) == (VERSION, model) and about.seal in ("", _seal(folder)):
        with contextlib.suppress(ChromaError), _opened(folder, model) as store:
            return work(store)
    if (folder / "chroma").exists():
        shutil.rmtree(folder / "chroma")
    try:
        with _opened(folder, model) as store:
            return work(store)
    except ChromaError as error:
        raise unusable(folder, error) from error


@contextlib.contextmanager
def _opened(folder: Path, model: str) -> Iterator[Store]:
    from chromadb import PersistentClient
    from chromadb.api.shared_system_client import SharedSystemClient
    from chromadb.config import Settings

    about = About(version=VERSION, root=About.load(folder).root, model=model)
    about.save(folder)
    chosen: dict[str, Any] = {"anonymized_telemetry": False, "_env_file": None}
    try:
        client: Any = PersistentClient(folder / "chroma", Settings(**chosen))
        with client:
            yield Store(client)
    finally:
        # Chroma would hand a client that failed to open to the next caller.
        SharedSystemClient._identifier_to_system.pop(str(folder / "chroma"), None)
        about.seal = _seal(folder)
        about.save(folder)


def _seal(folder: Path) -> str:
    """A checksum of the files that hold Chroma's vectors."""
    checksum = 0
    for file in sorted(folder.glob("chroma/*/*")):
        with file.open("rb") as opened:
            while block := opened.read(2**20):
                checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
