"""Where a Python name is defined. Jedi follows scopes, imports and types, and runs no code."""

import ast
import re
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.machinery import BuiltinImporter, FrozenImporter, PathFinder
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jedi

from lessonkit.codemap.roles import is_test
from lessonkit.process import scratch_folder
from lessonkit.project.languages import PYTHON, language_of
from lessonkit.project.syntax import parse

STANDARD_LIBRARY = sysconfig.get_path("stdlib")
DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
SCOPES = DEFINITIONS | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Home(NamedTuple):
    """A definition. `Cart.total` in shop.py, or in its stub, is ("shop", "Cart", "total")."""

    module: str
    scope: str
    name: str


ELSEWHERE = Home("", "", "")  # in a library, or in an example
NOT_FOUND = Home("", "", "?")  # as behind an import that leads nowhere


class Module:
    """One file of the project."""

    def __init__(self, project: "Project", path: str, text: str) -> None:
        self.project, self.path, self.text = project, path, text
        self.name, self.lines = path.rpartition(".")[0], text.split("\n")
        self._classes: dict[ast.expr, list[Any]] = {}
        self._mentions: dict[str, list[Any]] = {}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Outer nodes come first. There are none if the file doesn't parse."""
        return list(ast.walk(tree)) if (tree := parse(self.text)) else []

    @cached_property
    def script(self) -> Any:
        return self.project.script(self.project.folder / self.path, self.text)

    @cached_property
    def scopes(self) -> list[ast.AST]:
        return [node for node in self.nodes if isinstance(node, SCOPES)]

    def mentions(self, word: str) -> list[Any]:
        """Jedi's names for the word, wherever it is code."""
        if word not in self._mentions:
            is_there = re.search(rf"\b{word}\b", self.text) and self.nodes
            self._mentions[word] = names_in(self.script, word) if is_there else []
        return self._mentions[word]

    def classes_of(self, base: ast.expr) -> list[Any]:
        """What a base class is. Empty if that is not known."""
        end = base.value if isinstance(base, ast.Subscript) else base  # Base[T]
        if base not in self._classes:
            with suppress(Exception):
                self._classes[base] = self.script.infer(end.end_lineno, end.end_col_offset)
        return self._classes.get(base, [])

    def homes_at_end(self, dotted_name: str) -> set[Home]:
        """What a name such as `shop.Cart` means after the file's last line."""
        script = self.project.draft(self.path, f"{self.text}\n{dotted_name}")
        return self.project.homes(names_in(script, dotted_name.rpartition(".")[2])[-1])

    def holds(self, node: Any, line: int, column: int) -> bool:
        """Whether a place is inside a node. `ast` counts its columns in bytes."""
        if not node.lineno <= line <= node.end_lineno:
            return False
        place = (line, len(self.lines[line - 1][:column].encode()))
        return bool(
            (node.lineno, node.col_offset) <= place < (node.end_lineno, node.end_col_offset)
        )

    def imports(self, name: Any) -> bool:
        """Whether a name is one that an import brings in."""
        aliases = (node for node in self.nodes if isinstance(node, ast.alias))
        return any(self.holds(node, name.line, name.column) for node in aliases)

    def scopes_of(self, name: Any) -> list[Any]:
        """The functions, classes and comprehensions round a name, the outermost first."""
        scopes = [node for node in self.scopes if self.holds(node, name.line, name.column)]
        is_heading = re.search(r"\b(def|class)\s+$", text_before(name))
        return scopes[:-1] if is_heading else scopes

    def home_of(self, name: Any) -> Home:
        """The home of a name that is given its value in this file."""
        scopes = self.scopes_of(name)
        if is_attribute(name):  # self.name = ...
            while scopes and not isinstance(scopes[-1], ast.ClassDef):
                scopes.pop()
        elif scopes and _declares(scopes[-1], ast.Global, name.name):
            scopes = []
        while scopes and _declares(scopes[-1], ast.Nonlocal, name.name):
            scopes.pop()
        return Home(self.name, title_of(scopes), name.name)


class Project:
    """The project's Python files, which are copied to `folder`, and its libraries."""

    def __init__(self, folder: Path, texts: dict[str, str], main: str, libraries: list[Path]):
        self.folder, self.main, self.libraries = folder, folder / main, libraries
        self.modules: dict[Path, Module] = {}
        self.drafts: dict[Path, Module | None] = {}  # each with the module that it begins with
        for path, text in texts.items():
            if language_of(path) is PYTHON:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text, "utf-8")
                self.modules[folder / path] = Module(self, path, text)

    def draft(self, path: str, code: str) -> Any:
        """Jedi's view of other code for a file. It gets a new name, as Jedi caches by name."""
        file = (self.folder / path).with_name(f"draft-{len(self.drafts)}.py")
        self.drafts[file] = self.modules.get(self.folder / path)
        return self.script(file, code)

    def script(self, file: Path, code: str) -> Any:
        """Jedi's view of a file."""
        first = [self.folder, self.folder / "src"]
        if (self.main.parent / "__init__.py").exists():  # Its package may also be installed.
            first.append(_top_of(self.main))
        # A script can import its neighbours. But `import redis` in app/redis.py means a library.
        imports_itself = re.search(rf"(?m)^(import|from) {re.escape(self.main.stem)}\b", code)
        last = [] if file == self.main and imports_itself else [_top_of(file), _top_of(self.main)]
        paths = [*first, STANDARD_LIBRARY, *self.libraries, *last]
        project = jedi.Project(self.folder, sys_path=paths, smart_sys_path=False)
        environment = jedi.InterpreterEnvironment()
        # Jedi imports a compiled module to look at it, but only from these folders.
        environment.get_sys_path = lambda: [STANDARD_LIBRARY]
        return jedi.Script(code, path=file, project=project, environment=environment)

    def homes(self, name: Any, depth: int = 10) -> set[Home]:
        """Each definition that a name may mean. Empty if nothing is known."""
        homes = set()
        for found in definitions(name) or self._ask_again(name):
            if found.type == "param" and is_test(self._path_of(found)):
                found = next(iter(self._ask_again(found)), found)  # It may stand for a fixture.
            module = self.modules.get(found.module_path) or self.drafts.get(found.module_path)
            if _is_imported(found, module) and depth:
                homes |= self.homes(found, depth - 1) or {NOT_FOUND}
            elif not module or found.type == "module" or found.line > len(module.lines):
                homes.add(ELSEWHERE)
            elif is_attribute(found) and not text_before(found).endswith(("self.", "cls.")):
                homes.add(NOT_FOUND)  # Jedi takes `del cart.total` for a definition.
            else:
                homes.add(module.home_of(found))
        return homes

    def _path_of(self, name: Any) -> str:
        return module.path if (module := self.modules.get(name.module_path)) else ""

    def _ask_again(self, name: Any) -> list[Any]:
        """Ask a new script. An old one limits its effort, and finds a pytest fixture only once."""
        with suppress(Exception):
            script = self.script(name.module_path, self.modules[name.module_path].text)
            return list(script.goto(name.line, name.column))
        return []


@contextmanager
def opened(root: Path, python: Path, texts: dict[str, str], main: str) -> Iterator[Project]:
    """The project as `texts` has it. Jedi reads imports from the disk, so it gets a copy."""
    with scratch_folder() as scratch:
        folder = scratch / "project"
        settings: dict[str, Any] = {
            "cache_directory": scratch / "cache",
            "dynamic_params": False,  # What one caller passes proves nothing about a parameter.
        }
        # Jedi calls import hooks, and a hook may import from the project.
        no_hooks = [BuiltinImporter, FrozenImporter, PathFinder]
        with (
            mock.patch.multiple(jedi.settings, **settings),
            mock.patch("sys.meta_path", no_hooks),
            warnings.catch_warnings(action="ignore"),
        ):
            yield Project(folder, texts, main, list(_libraries(python, root, folder)))


def names_in(script: Any, word: str) -> list[Any]:
    names = script.get_names(all_scopes=True, references=True)
    return [name for name in names if name.name == word]


def definitions(name: Any) -> list[Any]:
    """One step towards where a name is defined."""
    with suppress(Exception):  # Jedi fails in many ways on unusual code.
        return list(name.goto())
    return []


def title_of(scopes: list[Any]) -> str:
    return ".".join(getattr(scope, "name", "<unnamed>") for scope in scopes)


def text_before(name: Any) -> str:
    return str(name.get_line_code()[: name.column])


def is_attribute(name: Any) -> bool:
    return text_before(name).rstrip().endswith(".")


def _is_imported(name: Any, module: Module | None) -> bool:
    if not name.column:  # It is a module itself, or has no source.
        return False
    if module and name.line <= len(module.lines):
        return module.imports(name)
    return bool(re.match(r"\s*(from|import) ", name.get_line_code()))


def _declares(scope: Any, kind: type[ast.Global | ast.Nonlocal], word: str) -> bool:
    """Whether a function itself, and not one inside it, says `global word` or `nonlocal word`."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, kind) and word in node.names:
            return True
        if not isinstance(node, SCOPES) and _declares(node, kind, word):
            return True
    return False


def _top_of(file: Path) -> Path:
    """The folder that a file, or its package, is imported from."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def _libraries(python: Path, root: Path, copy: Path) -> Iterator[Path]:
    """The folders that a Python imports from. To ask it would run the code in its .pth files."""
    prefix = python.parent.parent if python.parent.name in ("bin", "Scripts") else python.parent
    for packages in [*prefix.glob("lib/python*/*-packages"), *prefix.glob("Lib/site-packages")]:
        yield packages
        for file in packages.glob("*.pth"):
            for line in file.read_text("utf-8", errors="replace").splitlines():
                if line and not line.startswith(("#", "import")):
                    folder = packages / line
                    is_ours = folder.is_relative_to(root) and not folder.is_relative_to(prefix)
                    yield copy / folder.relative_to(root) if is_ours else folder
