"""Turn imports from another checkout into imports from the folder that is being tested.

An editable install points at one checkout: by an entry in `sys.path`, an import hook or links.
Left alone, the tests of a worktree or a copy would never see its own code.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from os.path import dirname, exists, realpath
from typing import Any

from .orders import ORDERS

TWINS: dict[str, str] = ORDERS["imports"]  # a folder, and the one that takes its place


def twin(path: str) -> str | None:
    """The path that takes this one's place, if any does. The nearest listed folder decides."""
    folder = real = realpath(path)
    while folder not in TWINS and dirname(folder) != folder:
        folder = dirname(folder)
    if TWINS.get(folder, folder) == folder or "site-packages" in real:
        return None
    return TWINS[folder] + real[len(folder) :]


def with_twins_first(folders: Any) -> list[str]:
    """The others stay, since an install may keep its name and version there."""
    found = []
    for folder in folders:
        own = twin(folder) if isinstance(folder, str) else None
        found += [own, folder] if own else [folder]
    return found


def in_other_checkouts(folders: Any) -> list[str]:
    """The folders whose place these have taken."""
    pairs = [(other, own) for other, own in TWINS.items() if other != own]
    return [o + f[len(own) :] for o, own in pairs for f in folders if f.startswith(own + os.sep)]


class Redirect:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = self.ask_the_others(name, path and with_twins_first(path), target)
        if path and not spec:
            spec = PathFinder.find_spec(name, in_other_checkouts(path))
            spec = spec if spec and spec.has_location else None
        own = twin(spec.origin) if spec and spec.has_location and spec.origin else None
        if not (spec and own):
            return spec
        if exists(own):
            return spec_from_file_location(name, own)
        if name.endswith("._version"):  # An install writes this file, and it holds no logic.
            return spec
        message = f"No module named {name!r}. It is only in another checkout: {spec.origin}"
        raise ModuleNotFoundError(message, name=name)

    def ask_the_others(self, name: str, path: Any, target: Any) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                return spec
        return None


sys.path[:] = with_twins_first(sys.path)
sys.meta_path.insert(0, Redirect())
