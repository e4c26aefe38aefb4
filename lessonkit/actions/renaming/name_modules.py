"""Which module a file is, and which one an import means, in the languages other than Python."""

import posixpath
import re
from pathlib import PurePosixPath

from lessonkit.project.languages import GO, JAVA, RUST, language_of

SCRIPT_SUFFIX = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
PACKAGE = re.compile(r"(?m)^\s*package\s+([\w.]+)")
SCRIPT_SETTINGS = re.compile(r"[jt]sconfig[\w.]*\.json")
ALIAS = re.compile(r'''"([^"*]*)\*"\s*:\s*\[\s*"([^"*]*)\*"''')  # "@/*": ["./src/*"]

Alias = tuple[PurePosixPath, str, str]  # In this folder, an import's start stands for this path.


def module_of(path: str, texts: dict[str, str]) -> str:
    """The name by which other files know it. In Go and Java, the files of a package share one."""
    language, package = language_of(path), PACKAGE.search(texts[path])
    package_name = package[1] if package else ""
    if language is JAVA:
        return package_name
    if language is GO:
        name, inside = _declared_above(path, "go.mod", r"module\s+(\S+)", texts)
        folder = posixpath.normpath(posixpath.join(name, *inside.parts[:-1]))
        return f"{folder}_test" if package_name.endswith("_test") else folder
    if language is RUST:
        name, inside = _declared_above(path, "Cargo.toml", r'name\s*=\s*"(.+)"', texts)
        top, *parts = inside.with_suffix("").parts
        if top != "src" or parts[:1] == ["bin"]:  # A test or an example is a crate of its own.
            return path
        parts = parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts
        return "::".join([name.replace("-", "_") or "crate", *parts])
    return SCRIPT_SUFFIX.sub("", path)


def aliases_in(texts: dict[str, str]) -> list[Alias]:
    """The `paths` of each tsconfig.json and jsconfig.json. The innermost and longest are first."""
    aliases = []
    for path, text in texts.items():
        if SCRIPT_SETTINGS.fullmatch((file := PurePosixPath(path)).name):
            base = re.search(r'(?m)^[^/\n]*"baseUrl"\s*:\s*"(.*?)"', text)
            top = file.parent / (base[1] if base else "")
            aliases += [(file.parent, start, f"{top}/{to}") for start, to in ALIAS.findall(text)]
    return sorted(aliases, reverse=True)


def imported_module(source: str, path: str, modules: set[str], aliases: list[Alias]) -> str | None:
    """The project's module that the file `path` gets by importing `source`. None for a library."""
    if language_of(path) is GO:
        return source if source in modules else None
    source = SCRIPT_SUFFIX.sub("", source)
    if source.startswith("."):
        names = [posixpath.join(posixpath.dirname(path), source)]
    else:
        names = [
            to + source.removeprefix(start)
            for folder, start, to in aliases
            if source.startswith(start) and folder in PurePosixPath(path).parents
        ]
    candidates = (posixpath.normpath(name + end) for name in names for end in ("", "/index"))
    return next((name for name in candidates if name in modules), None)


def _declared_above(
    path: str, manifest: str, pattern: str, texts: dict[str, str]
) -> tuple[str, PurePosixPath]:
    """The name in the nearest manifest, and the file's path from there."""
    file = PurePosixPath(path)
    for folder in file.parents:
        if found := re.search(f"(?m)^{pattern}", texts.get(str(folder / manifest), "")):
            return found[1], file.relative_to(folder)
    return "", file
