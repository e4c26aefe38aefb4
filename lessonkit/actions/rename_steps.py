"""What a request wants renamed, to what, and whether the old name must go on working."""

import ast
import re
from dataclasses import replace

from lessonkit.actions.places import Places, Unclear
from lessonkit.codemap.pieces import Piece

PARAMETER = re.compile(r"(?i)\b(param|parameter|arg|argument|kwarg|keyword)\b")
CALLED = re.compile(r"(?i)(?:\b(?:called|named|call it|to)|->|→) `?([a-z_]\w*)")
OLD_NAME = re.compile(r"(?i)alias|backward|compat|deprecat|old (name|one)")
KEEPS = re.compile(r"(?i)\b(keep|leave|still|stay|add|with|as|deprecate)")
DENIES = re.compile(r"(?i)\b(no|not|never|without|remove|drop|gone)\b|n['’]t")


def to_rename(name: str, place: Piece | None, places: Places) -> Piece | None:
    """A definition, parameter or attribute. For a parameter, a model often names its function."""
    owner, _, last = name.rpartition(".")
    if PARAMETER.search(places.request):
        homes = [place] if place else [places.one(owner), *places.likely()]
        for function in (p for each in homes if each for p in _callable(each, places)):
            said = [each for each in parameters(function) if places.has_word(each.names[0])]
            if found := [each for each in said if last in each.names] or said:
                return _only(found, f"{function.title} has several of those parameters.")
    if place:
        return place if any(map(places.has_word, place.names)) else None
    return attribute(name, places) if places.has_word(last) else None


def parameters(function: Piece) -> list[Piece]:
    signatures = (node for node in ast.walk(function.tree) if isinstance(node, ast.arguments))
    names = [n.arg for n in ast.walk(next(signatures, ast.Pass())) if isinstance(n, ast.arg)]
    return [replace(function, kind="parameter", names=(n,), owner=function.title) for n in names]


def attribute(name: str, places: Places) -> Piece | None:
    """Where a Python class sets `self.name`."""
    owner, _, last = name.rpartition(".")
    sets = re.compile(rf"\bself\.{re.escape(last)}(: [^=\n]+)? = ")
    users = places.code.containing(f"self.{last}", 50)
    found = {(p.path, p.owner): p for p in users[::-1] if p.owner and sets.search(p.text)}
    homes = [replace(p, kind="constant", names=(last,)) for p in found.values()]
    named = [p for p in homes if p.owner == owner or places.has_word(p.owner)]
    return _only(named or homes, f"`{last}` could mean several things.") if homes else None


def new_name(said: str, old: Piece, places: Places) -> str:
    """The new name as the user spelt it, given what the model `said`. Empty if they gave none."""
    words = [word for word in re.findall(r"\w+", said) if word not in old.names]
    for word in reversed(words):
        if spelt := [new for new in places.new if new.strip("_") == word.strip("_")]:
            return spelt[0]
    last = "".join(words[-1:])
    alike = (word for word in CALLED.findall(places.request) if len(word) > 2 and word in last)
    return last if places.has_word(last) else next(alike, "")


def keeps_old_name(request: str) -> bool:
    clauses = re.split(r"[,;!?\n]|\. |\bbut\b", request)
    return any(OLD_NAME.search(c) and KEEPS.search(c) and not DENIES.search(c) for c in clauses)


def alias(new: Piece, old: str, request: str) -> str:
    """Python that keeps an old name working. Only a plain function or method can also warn."""
    name, is_plain = new.names[0], new.text.lstrip().startswith("def ")
    if not (is_plain and re.search("(?i)warn|deprecat", request)):
        code = f"{old} = {name}"
    else:
        first, target = ("self, ", f"self.{name}") if new.owner else ("", name)
        code = (
            f"def {old}({first}*args, **kwargs):\n"
            f'    warnings.warn("{old} is now {name}", DeprecationWarning, stacklevel=2)\n'
            f"    return {target}(*args, **kwargs)"
        )
    return f"class {new.owner}:\n    " + code.replace("\n", "\n    ") if new.owner else code


def _callable(piece: Piece, places: Places) -> list[Piece]:
    return places.constructors(piece) if piece.kind == "class" else [piece]


def _only(found: list[Piece], doubt: str) -> Piece:
    if found[1:]:
        raise Unclear(f"{doubt} Write it as `{found[0].title}`.")
    return found[0]
