"""A file that lists what it exports must list a new function too, or nobody can import it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from lessonkit.codemap.pieces import Piece, outline
from lessonkit.patching.patch import Patch
from lessonkit.patching.replies import Statement
from lessonkit.project.sandbox import Sandbox

# The group `last` is the last name in the list.
LIST = re.compile(
    r"""(?m)^(?:__all__ = [\[(]|module\.exports = \{|export \{)[\w\s,"']*?"""
    r"""(?P<gap>\n[ \t]+)?(?P<last>["']?(?P<name>\w+)["']?),?\s*[\])}];?$"""
)
LINE = re.compile(r"(?m)^(?:module\.)?exports\.(\w+) = \1;?$")


def exported(text: str, new: Sequence[Statement]) -> str:
    """The file's text, which exports its `new` public definitions as it does the others."""
    for name in _public(s.head for s in new):
        if listed := LIST.search(text):
            entry = f",{listed['gap'] or ' '}{listed['last'].replace(listed['name'], name)}"
            text = text[: listed.end("last")] + entry + text[listed.end("last") :]
        elif lines := list(LINE.finditer(text)):
            line = re.sub(rf"\b{lines[-1][1]}\b", name, lines[-1][0])
            text = f"{text[: lines[-1].end()]}\n{line}{text[lines[-1].end() :]}"
    return text


def with_package_exports(
    patch: Patch, sandbox: Sandbox, path: str, new: Sequence[Statement]
) -> Patch:
    """If `__init__.py` imports most of the module's functions, or classes, it gets `new` too."""
    module, names = PurePosixPath(path), _public(s.head for s in new)
    init = str(module.with_name("__init__.py"))
    if module.suffix != ".py" or init == path or not names:
        return patch
    text, source = patch.text(sandbox, init), rf"from [\w.]*\.{re.escape(module.stem)} import "
    defined = outline(path, patch.text(sandbox, path))
    groups = [{*_public(p for p in defined if p.kind == kind)} for kind in ("function", "class")]
    for piece in outline(init, text):
        has_most = any(len(own & piece.words) > len(own) / 2 for own in groups)
        if has_most and (start := re.match(source, piece.text)):
            lines = text.split("\n")
            lines.insert(piece.end, start[0] + ", ".join(names))
            return patch.with_text(sandbox, init, exported("\n".join(lines), new))
    return patch


def _public(pieces: Iterable[Piece]) -> list[str]:
    named = [p.names[0] for p in pieces if p.names and not p.owner and p.kind != "import"]
    return [name for name in named if not name.startswith("_")]
