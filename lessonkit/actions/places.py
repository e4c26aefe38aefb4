"""Which definitions and files a request names. Code decides that, so a name is never guessed."""

import builtins
import keyword
import re
import sys
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cached_property

from lessonkit.codemap.clues import DOTTED, code_names
from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.roles import is_mapped, role_of
from lessonkit.errors import LessonkitError

FILE = re.compile(r"(?<![\w.])[\w./\\-]*\w(?!\w|\()", re.ASCII)
QUOTED = re.compile(r"""(?<!\w)(["'])[^"'\n]*\1(?!\w)""")
BUILTINS = {*vars(builtins), *keyword.kwlist}
STANDARD = sys.stdlib_module_names


class Unclear(LessonkitError):
    """A question for the user. Its `choices` can be picked by their numbers."""

    def __init__(self, cause: str, choices: Sequence[Piece] = ()) -> None:
        self.choices = list(choices[:9])
        listed = [f"  {number}. {piece}" for number, piece in enumerate(self.choices, 1)]
        hint = "\n".join([*listed, "Which do you mean? Answer with its number."])
        super().__init__(cause, hint if listed else "Which function or file should change?")


class Places:
    """`near` holds what the conversation is about. It settles a name that means several things."""

    def __init__(self, request: str, code: CodeMap, near: Sequence[Piece] = ()) -> None:
        self.request, self.code, self.near = request[:2000], code, near
        self._all_files = code.sandbox.files()
        unquoted = QUOTED.sub("", self.request)  # Text in quotes is only data.
        found = {
            word: file
            for word in FILE.findall(self.request)
            if (file := self.file(word)) and (word in unquoted or file.path in self._all_files)
        }
        self.files = list(dict.fromkeys(found.values()))
        text = FILE.sub(lambda word: "" if word[0] in found else word[0], self.request)
        text = re.sub(r"(?<!\w)\.(?=\w+\()", " ", text)  # a method, written as .get()
        self._code_names = names = code_names(text)
        self.words = list(dict.fromkeys([*names, *DOTTED.findall(text)]))[:80]
        self.meanings = {word: pieces for word in self.words if (pieces := self.defined(word))}
        said = DOTTED.findall(QUOTED.sub("", text))
        self.unknown = [n for n in names if n in said and not self._is_known(n)]
        self.sure = [name for name in names if name in self.meanings]

    def has_word(self, word: str) -> bool:
        return has_word(self.request, word)

    @cached_property
    def absent(self) -> list[str]:
        """The request's names that are nowhere in the project."""
        return [name for name in self.unknown if not self._is_used(name)]

    def _is_used(self, name: str) -> bool:
        owner, _, last = name.rpartition(".")
        written = f".{last}" if owner and self.defined(owner) else name  # as in `self.last`
        return any(last in piece.words for piece in self.code.containing(written, 20))

    def _is_known(self, name: str) -> bool:
        """Whether the project or Python has it: as a definition, its plural, or a package."""
        full = next((word for word in self.words if word.endswith(f".{name}")), name)
        is_standard = "." in full and full.partition(".")[0] in STANDARD
        is_package = any(f"/{name}/" in f"/{path}" for path in self._all_files)
        is_plural = name.endswith("s") and name[0].isupper() and bool(self.defined(name[:-1]))
        return name in (*self.meanings, *BUILTINS) or is_standard or is_package or is_plural

    def file(self, written: str) -> Piece | None:
        """The file that a word names, which may be a new one."""
        path = written.replace("\\", "/").removeprefix("./")
        if not ("." in path or "/" in path or path.istitle() or path.isupper()):
            return None
        as_module = f"{path.replace('.', '/')}.py" if "." in path else path
        known = [f for f in self._all_files if f"/{f}".endswith((f"/{path}", f"/{as_module}"))]
        if path.isupper():  # README
            known += [file for file in self._all_files if file.rpartition(".")[0] == path]
        is_new = "." in path and is_mapped(path) and len(path.rpartition(".")[2]) > 1
        if not (known or (is_new and not self.code.definitions(path))):
            return None
        return whole_file(min(known, key=len, default=path))

    def defined(self, name: str) -> list[Piece]:
        """What a name may mean, once the rest of the request has been taken into account."""
        owner, _, last = name.rpartition(".")
        found = self.code.definitions(name)
        is_object = owner and owner.partition(".")[0] not in STANDARD and not self.defined(owner)
        if not found and is_object and f"{name}(" in self.request:  # as `s` is in s.pop()
            found = [p for p in self.code.definitions(last) if p.owner]
        found = [p for p in found if p.kind not in ("import", "prose")]
        # An overload has the name of its function. The longest is the one to change.
        found = [*{str(p): p for p in sorted(found, key=lambda p: len(p.text))}.values()]
        preferences: list[Callable[[Piece], bool]] = [
            lambda p: p.path in [file.path for file in self.files],
            lambda p: self.has_word(p.owner) and p.owner != name,
            lambda p: str(p) in map(str, self.near),
            lambda p: p.path in [each.path for each in self.near if not each.names],
            lambda p: role_of(p.path) == "code",
            lambda p: p.path.startswith("src/"),  # The others may be built from it.
            lambda p: p.kind != "type",  # It may only declare a function.
            lambda p: p.kind != "constant" or p.names[0] not in p.uses,  # `f = cached(other.f)`
            lambda p: p.kind == "class",  # Its constructor may have its name.
        ]
        for fits in preferences:
            found = [piece for piece in found if fits(piece)] or found
        is_meant = name in self._code_names or name.startswith("test_")
        return [p for p in found if is_meant or role_of(p.path) == "code"]

    def one(self, name: str) -> Piece | None:
        """The file or definition with this name. If there are several, the user is asked."""
        found = [file] if (file := self.file(name)) else self.defined(name) if name else []
        if len(found) > 1:
            raise Unclear(f"`{name}` could mean several things.", sorted(found, key=str))
        return found[0] if found else None

    def only(self) -> Piece | None:
        """The place, if the request names just one. A class or a file may only say where it is."""
        inside = {file.path for file in self.files}
        plain = [
            word
            for word, pieces in self.meanings.items()
            if (pieces[0].path in inside if inside else not self.unknown)
        ]
        names = self.sure or plain
        members = [w for w, found in self.meanings.items() if found[0].owner in names]
        owners = {self.meanings[word][0].owner for word in [*names, *members]}
        names = [name for name in dict.fromkeys([*names, *members]) if name not in owners]
        if names:
            return self.one(names[0]) if len(names) == 1 else None
        return self.files[0] if len(self.files) == 1 else None

    @cached_property
    def classes(self) -> list[Piece]:
        """The classes that the request has a word for, even one that is written as English."""
        owners = [name.rpartition(".")[0] for name in self.unknown]
        singulars = [word[0].upper() + word[1:-1] for word in self.words if word.endswith("s")]
        others = (self.defined(word) for word in [*owners, *singulars] if word)
        found = [self.class_of(each[0]) for each in [*self.meanings.values(), *others] if each]
        return [piece for piece in dict.fromkeys(found) if piece.kind == "class"]

    def class_of(self, piece: Piece) -> Piece:
        """The class `Pen` for the constant `pen = Pen()`. Any other piece stays as it is."""
        made = piece.kind == "constant" and re.fullmatch(r"[^=]*= (?:new )?(\w+)\(\);?", piece.text)
        found = self.code.meant_by(made[1], piece) if made else []
        return next((each for each in found if each.kind == "class"), piece)

    def constructors(self, of: Piece) -> list[Piece]:
        names = ("__init__", "constructor", of.names[0])
        members = [p for p in self.code.pieces(of.path) if p.owner == of.name]
        return [p for p in members if p.kind == "function" and p.names[0] in names]

    def makers(self) -> list[Piece]:
        """The constructors of the request's classes."""
        return [maker for each in self.classes for maker in self.constructors(each)]

    def missing(self, name: str) -> Unclear:
        """The question for a name that the project doesn't have."""
        last = name.rpartition(".")[2]
        paths = {*self.code.matching_files(self.request, ["code"], 10), *[*self.code.files()][:30]}
        names = {p.names[0]: p for path in paths for p in self.code.pieces(path) if p.names}
        close = [names[each] for each in get_close_matches(last, names, cutoff=0.7)]
        return Unclear(f"The project has no `{name}`.", close)


def has_word(text: str, word: str) -> bool:
    return word in re.findall(r"\w+", text, re.ASCII)


def whole_file(path: str, text: str = "") -> Piece:
    return Piece(path, "lines", (), 1, text.rstrip("\n").count("\n") + 1, text.rstrip("\n"))


def label(place: Piece) -> str:
    return str(place) if place.names else place.path
