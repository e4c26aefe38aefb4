"""Words, as SQLite's full-text search takes them. Its Porter stemmer is the only one here."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from itertools import pairwise

MOST_TERMS = 150
HUMP = re.compile(r"[A-Z][a-z]")
# Thai, Lao, Burmese, Khmer, Chinese, Japanese and Korean: a name may touch the words round it.
UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]"
# Common in questions and rare in code, so BM25 would take them for telling words.
FILLER = """a an the i my me we our you your it its is are was were be been am do does did can could
should would will how what when where which who why at for if in of on to and or but as by with
from that this these those there so then than has have had happen happens"""
IGNORED = frozenset(FILLER.split())


def spaced(text: str) -> str:
    """The text with `pageCount` as two words, and each Chinese character as one.

    SQLite splits `page_count` by itself.
    """
    text = text if text.isascii() else re.sub(UNSPACED, r" \g<0> ", text)
    return HUMP.sub(lambda hump: f" {hump[0]}", text)


def words(text: str) -> list[str]:
    """The words that are worth searching for, in lower case and in order."""
    return [word for word in re.findall(r"[^\W_]+", spaced(text).lower()) if word not in IGNORED]


def any_of(text: str) -> str:
    """A full-text query for any of the text's words. A name like `page_count` is a phrase too."""
    terms = []
    for name in re.findall(r"\w+", text):
        parts = re.findall(r"[^\W_]+", spaced(name).lower())
        terms += [" ".join(parts)] if len(parts) > 1 else []
        terms += [part for part in parts if part not in IGNORED]
    return " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms))[:MOST_TERMS]) or '""'


def pairs_of(text: str) -> str:
    """A full-text query for any two words that stand side by side in the text."""
    pairs = pairwise(re.findall(r"[^\W_]+", spaced(text).lower())[:MOST_TERMS])
    return " OR ".join(f'"{a} {b}"' for a, b in pairs if not {a, b} & IGNORED) or '""'


def phrase(text: str) -> str:
    """A full-text query for all of the text's words, in their order."""
    return '"' + " ".join(re.findall(r"[^\W_]+", spaced(text))) + '"'


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """The roots of the text's words: `cancelled` and `cancel_order` share one."""
    with closing(_searchable([" ".join(words(text))])) as database:
        database.execute("CREATE VIRTUAL TABLE roots USING fts5vocab(texts, row)")
        return frozenset(term for (term,) in database.execute("SELECT term FROM roots"))


def word_scores(query: str, texts: list[str], terms: Callable[[str], str] = any_of) -> list[float]:
    """How well each text matches the query's words (BM25), from 0 to 1."""
    with closing(_searchable([spaced(text) for text in texts])) as database:
        found = dict(database.execute("SELECT rowid, -rank FROM texts(?)", [terms(query)]))
    best = max(found.values(), default=1.0)
    return [found.get(number, 0.0) / best for number in range(len(texts))]


def _searchable(texts: list[str]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize=porter)")
    database.executemany("INSERT INTO texts(rowid, text) VALUES (?, ?)", enumerate(texts))
    return database
