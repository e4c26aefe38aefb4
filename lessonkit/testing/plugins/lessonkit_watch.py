"""A pytest plugin that writes down what each test looks for and can't get.

That is a path, files that fit a pattern, a network address or an environment variable. Only
lessonkit, outside, can tell whether it would have been there for a test that was not confined.
"""

from __future__ import annotations

import os
import sys
import traceback
from os import R_OK, access, getcwd  # Tests may replace these, so take hold of them first.
from typing import Any

from lessonkit_results import write

ROOT, STANDARD_LIBRARY = getcwd(), os.path.dirname(os.__file__)
LOOKS = ("os.listdir", "os.scandir", "os.chdir", "sqlite3.connect")
running = "."
seen: set[tuple[str, str, str]] = set()
real_stat, real_lookup = os.stat, type(os.environ).__getitem__


def note(kind: str, what: str) -> None:
    if (running, kind, what) in seen or len(seen) > 100_000:
        return
    file = asking_file()
    if f"{os.sep}_pytest{os.sep}" not in file:  # pytest looks for a conftest.py in each folder.
        seen.add((running, kind, what))
        # Any test may depend on a variable, or on what the project looked for as it was imported.
        for_all = kind == "variable" or ("::" not in running and file.startswith(ROOT))
        write("wanted", test="." if for_all else running, kind=kind, what=what)


def asking_file() -> str:
    """The file of the nearest caller that is not in the standard library."""
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        file = frame.f_code.co_filename
        if "site-packages" in file:
            return file.rpartition("site-packages")[2]
        if not file.startswith(("<", STANDARD_LIBRARY, __file__)):
            return file
    return ""


def note_if_missing(path: Any) -> None:
    try:
        if not access(path, R_OK):
            note("path", os.path.join(getcwd(), os.fsdecode(path)))
    except (OSError, TypeError, ValueError):  # An error here would fail the test.
        pass


def note_search(kind: str, *parts: Any) -> None:
    """A folder may be there, and lack the private files that the test hoped to find in it."""
    is_import = sys._getframe(2).f_code.co_filename.startswith("<frozen importlib")
    if not is_import and all(isinstance(part, (str, os.PathLike)) for part in parts):
        note(kind, os.path.join(getcwd(), *parts))


def watch(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("os.listdir", "os.scandir"):
        note_search("listing", arguments[0])
    if event == "os.listdir" and str(arguments[0]) not in (".", ROOT):
        note_search("pattern", arguments[0], "*")
    elif event == "glob.glob":
        note_search("pattern", arguments[0])
    elif event == "pathlib.Path.glob":
        note_search("pattern", *arguments)
    elif event == "pathlib.Path.rglob":
        note_search("pattern", arguments[0], "**", arguments[1])
    if event in LOOKS or (event == "open" and not arguments[2] & os.O_CREAT):
        note_if_missing(arguments[0])
    elif event == "subprocess.Popen":
        words = arguments[1].split() if isinstance(arguments[1], str) else arguments[1]
        for word in " ".join(map(str, words)).split() + list(map(str, words)):
            if os.sep in word:
                note_if_missing(word.strip("'\""))
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        note("address", f"{arguments[1][0]}:{arguments[1][1]}")
    elif event == "socket.connect":
        note_if_missing(arguments[1])
    elif event == "socket.getaddrinfo" and isinstance(arguments[0], str):
        note("address", f"{arguments[0]}:")
    elif event == "lessonkit.refused":  # from the guard
        note(*arguments)


def stat(path: Any, **options: Any) -> os.stat_result:
    """`os.path.exists` and the like end here, and there is no audit event for them."""
    if options.get("dir_fd") is None:
        note_if_missing(path)
    return real_stat(path, **options)


def lookup(environ: Any, name: Any) -> Any:
    try:
        return real_lookup(environ, name)
    except KeyError:
        note("variable", os.fsdecode(name))
        raise


def pytest_collectstart(collector: Any) -> None:
    global running
    running = collector.nodeid or "."


def pytest_runtest_logstart(nodeid: str) -> None:
    global running
    running = nodeid


def pytest_exception_interact(call: Any) -> None:
    """An import that fails may have counted on a folder that was added to `sys.path`."""
    error = call.excinfo.value.__cause__ or call.excinfo.value
    for folder in sys.path if isinstance(error, ImportError) and error.name else []:
        for ending in ("", ".py"):
            path = os.path.join(folder, error.name.partition(".")[0] + ending)
            write("wanted", test=running, kind="path", what=path)


for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
    able.update([stat] if real_stat in able else [])
vars(os)["stat"] = stat
type(os.environ).__getitem__ = lookup  # type: ignore[method-assign]
sys.addaudithook(watch)
