"""A deleted definition takes its imports and exports along, and never leaves a user behind."""

import pytest

from lessonkit import Sandbox, ToolError
from lessonkit.actions.renaming.delete import delete
from lessonkit.codemap.pieces import outline
from lessonkit.patching.patch import Patch

CORE = "def kept(): ...\n\n\n# Its remark.\ndef old(n):\n    return old(n - 1)\n"
SCRIPT = "export function kept() {}\n\nexport function old() {}\n"


def deleted(project, files, patch=None):
    sandbox, path = Sandbox(project(files)), next(iter(files))
    piece = next(piece for piece in outline(path, files[path]) if "old" in piece.names)
    patch, left = delete(sandbox, piece, patch)
    return {path: patch.text(sandbox, path) for path in files}, left


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from .core import old\n", ""),
        ("from .core import old as old  # noqa\nX = 1\n", "X = 1\n"),
        ("from .core import kept, old\n", "from .core import kept\n"),
        ("from .core import old, kept\n", "from .core import kept\n"),
        ("from .core import (\n    old,\n)\n", ""),
        (
            "from .core import (\n    kept,\n    old,  # x\n)\n",
            "from .core import (\n    kept,\n)\n",
        ),
        ("from .core import *\n__all__ = ['old']\n", "from .core import *\n__all__ = []\n"),
        ("from .core import old\n\n__all__ = ('old',)\n", "__all__ = ()\n"),
        ("from .core import old\n__all__ = ('kept', 'old')\n", "__all__ = ('kept',)\n"),
        ("from .core import old\n__all__ = ('old', 'kept')\n", "__all__ = ('kept',)\n"),
        ("from .core import old\n__all__ = ['a', 'old', 'b']\n", "__all__ = ['a', 'b']\n"),
        ("from .core import old\n__all__ = []\n__all__.append('old')\n", "__all__ = []\n"),
        ("from absent import old\n__all__ = ['old']\n", None),
    ],
)
def test_its_imports_and_exports_go_too(project, before, after):
    texts, left = deleted(project, {"pkg/core.py": CORE, "pkg/__init__.py": before})
    assert texts["pkg/core.py"] == "def kept(): ...\n"
    assert texts["pkg/__init__.py"] == (before if after is None else after)
    assert bool(left) == (after is None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("export { old } from './a';\n", ""),
        ("export { kept, old } from './a';\n", "export { kept } from './a';\n"),
        ("import { old } from './a';\nexport { old };\nrun();\n", "run();\n"),
        ("const { old } = require('./a');\nmodule.exports = { old };\n", "module.exports = {};\n"),
    ],
)
def test_in_javascript_too(project, before, after):
    texts, left = deleted(project, {"a.js": SCRIPT, "index.js": before})
    assert texts == {"a.js": "export function kept() {}\n", "index.js": after} and not left


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"a.py": CORE, "b.py": "import a\ndef f(): a.old(1)\n"}, "used by f in b.py"),
        ({"a.py": CORE + "TABLE = [old]\n"}, "used by a.py:7"),
        ({"a.py": CORE, "b.py": "from a import kept, old as other\n"}, "b.py:1, which I can't"),
        ({"a.py": CORE, "b.py": "if 1:\n    from a import old\n"}, "b.py"),
        ({"a.py": "class A:\n  x = 1\n  def old(s): 1\ndef f(a): a.old()\n"}, "used by f in a.py"),
        ({"a.py": "old = 1; kept = 2\n"}, "lines of its own"),
        ({"a.js": SCRIPT + "send({ old });\n"}, "used by a.js:4"),
        ({"a.js": SCRIPT + "export default old;\n"}, "used by a.js:4"),
        ({"a.js": SCRIPT + "export { kept, old as other };\n"}, "used by a.js:4"),
        ({"a.js": SCRIPT, "b.js": "import { old } from '@/a';\nold();\n"}, "used by b.js:2"),
        ({"a.py": CORE + "__all__.remove('old')\n"}, "can't remove exactly"),
        ({"a.go": "package p\nfunc old() {}\n", "b.go": "package p\nvar x = old\n"}, "b.go:2"),
    ],
)
def test_what_is_still_used_stays(project, files, why):
    with pytest.raises(ToolError, match=why):
        deleted(project, files)


def test_other_mentions_are_listed(project):
    files = {"a.py": CORE + "# Was old.\n", "b.py": "def old(): old()\n", ".github/a.md": "old\n"}
    texts, left = deleted(project, files)
    assert left == [".github/a.md:1: old", "a.py:2: # Was old."] and texts["b.py"] == files["b.py"]


def test_it_is_judged_on_the_patch(project):
    files = {"a.py": CORE, "b.py": "from a import old\nold(1)\n"}
    sandbox = Sandbox(project(files))
    patch = Patch().with_text(sandbox, "b.py", "from a import old\nprint(1)\n")
    patch = patch.with_text(sandbox, "a.py", "import os\n" + CORE)
    texts, _ = deleted(project, files, patch)
    assert texts == {"a.py": "import os\ndef kept(): ...\n", "b.py": "print(1)\n"}
    with pytest.raises(ToolError, match="c.py:2"):
        deleted(project, files, patch.with_text(sandbox, "c.py", "import a\na.old(1)\n"))
