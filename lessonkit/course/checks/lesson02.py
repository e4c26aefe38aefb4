"""Lesson 02's exercises."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lessonkit.course.checks import Exercise, expect, folder


def link_folder(link: Path, target: Path) -> None:
    if os.name == "nt":
        subprocess.run(["cmd", "/c", "mklink", "/J", link, target], capture_output=True, check=True)
    else:
        link.symlink_to(target)


def keeps_paths_inside(stays_inside: Callable[[Path, str], bool]) -> None:
    files = ["shop/README.md", "shop/docs/tax.md", "shop-accounts/pay.txt", "private/safe.txt"]
    with folder(dict.fromkeys(files, "")) as top:
        root = top / "shop"
        link_folder(root / "notes", top / "private")
        for path in ["README.md", "docs/tax.md", "docs/../README.md", ".", "new..txt"]:
            expect(stays_inside(root, path), f"{path!r} is inside the root, but you refused it.")
        link_folder(top / "shortcut", root)
        expect(
            stays_inside(top / "shortcut", "README.md"),
            "The root may itself be reached through a link, so resolve it too.",
        )
        for path, what in [
            ("../private/safe.txt", "'../private/safe.txt'"),
            ("../shop-accounts/pay.txt", "'../shop-accounts/pay.txt'"),
            (str(top / "private" / "safe.txt"), "an absolute path to another folder"),
            ("notes/safe.txt", "a path through a link to another folder"),
            ("..", "'..'"),
        ]:
            expect(not stays_inside(root, path), f"With the root 'shop', {what} got through.")


def gives_one_page(page: Callable[[str, int, int], str]) -> None:
    text = "one\ntwo\nthree\nfour\nfive\n"
    for start, count, wanted, why in [
        (1, 5, "one two three four five", "The first line is line 1, and nothing follows these."),
        (1, 2, "one two", "The next page starts at line 3."),
        (3, 2, "three four", "The next page starts at line 5."),
        (4, 2, "four five", "Nothing follows, so don't send the model for more."),
        (5, 9, "five", "The last page may be short."),
    ]:
        got = page(text, start, count)
        expect(isinstance(got, str), f"Return text, not {type(got).__name__}.")
        more = [f"[more from line {start + count}]"] if "five" not in wanted else []
        expect(
            got.splitlines() == wanted.split() + more,
            f"For the lines {text.split()} with start={start} and count={count}, "
            f"you gave {got.splitlines()}. {why}",
        )


def builds_parameters(parameters_of: Callable[[Callable[..., object]], dict[str, Any]]) -> None:
    def read_file(path: str, start_line: int = 1) -> None: ...

    def search(pattern: str, limit: int, exact: bool = False, folder: str = "") -> None: ...

    def list_files() -> None: ...

    examples: list[tuple[Callable[..., object], dict[str, str], list[str]]] = [
        (read_file, {"path": "string", "start_line": "integer"}, ["path"]),
        (
            search,
            {"pattern": "string", "limit": "integer", "exact": "boolean", "folder": "string"},
            ["pattern", "limit"],
        ),
        (list_files, {}, []),
    ]
    for function, types, required in examples:
        schema, name = parameters_of(function), function.__name__
        expect(isinstance(schema, dict), f"Return a dictionary, not {type(schema).__name__}.")
        expect(schema.get("type") == "object", 'Keep "type": "object" at the top.')
        got = {key: value.get("type") for key, value in schema.get("properties", {}).items()}
        expect(got == types, f"For {name}, the types should be {types}, not {got}.")
        needed = schema.get("required", [])
        expect(needed == required, f"For {name}, required should be {required}, not {needed}.")


EXERCISES = {
    "02.1": Exercise(
        "The folder next door",
        keeps_paths_inside,
        hints=(
            'Does the text "/top/shop-accounts" start with the text "/top/shop"?',
            "Compare paths, not strings: Path.is_relative_to looks at whole folder names.",
        ),
    ),
    "02.2": Exercise(
        "One page at a time",
        gives_one_page,
        hints=(
            "People count lines from 1 and Python counts from 0, so line `start` is at start - 1.",
            "The next page begins at line start + count. Mention it only if that line exists.",
        ),
    ),
    "02.3": Exercise(
        "A schema from a function",
        builds_parameters,
        hints=(
            "Loop over parameters.items(). Each value has an .annotation and a .default.",
            "Look the annotation up in JSON_TYPES.",
            "A parameter with no default has `parameter.default is parameter.empty`.",
        ),
    ),
}
