"""Tell what a build made from data. Git ignores both, but builds and tests need the first kind."""

import os
import re
from contextlib import suppress
from pathlib import Path

from lessonkit.project.walking import LEFT_OUT, is_environment

FOLDERS = re.compile(
    r"target|_?build([-_.].*)?|cmake-build.*|s?dist|bin|obj|lib|gen|_*generated_*|wheels|zig-out"
    r"|vendor|_?deps|Pods|bower_components|__pypackages__|site-packages|\.?eggs"
    r"|.*\.(egg|egg-info|dist-info|dSYM)|(.*[._-])?caches?_*|coverage|htmlcov"
    r"|\.(hypothesis|benchmarks|nyc_output|gradle|mvn|yarn|pnpm-store|pixi|bundle|dart_tool)"
    r"|\.(next|nuxt|svelte-kit|angular|turbo|vite|build|pdm-build|stack-work|libs|deps)"
    r"|_?site|storybook-static|test-results|playwright-report|\.(docusaurus|astro|output|expo)"
)
# A folder of any name holds a build, a cache or code if one of these is in it.
MARKS = ("CACHEDIR.TAG", "CMakeCache.txt", "build.ninja", "__init__.py")
FILES = re.compile(
    r".*\.(py|pyi|pyx|c|cc|cpp|h|hpp|rs|go|java|js|mjs|cjs|jsx|ts|tsx|css)"  # generated code
    r"|.*\.(pyc|pyo|pyd|so(\.\d+)*|dylib|dll|exe|o|obj|a|lib|d|node|wasm|class|jar|whl|egg|mo)"
    r"|.*\.(map|lock|tsbuildinfo|gcda|gcno)|package-lock\.json|pnpm-lock\.yaml|go\.(sum|work)"
    r"|Makefile|MANIFEST|PKG-INFO|VERSION|config\.status|\.python-version|\.\w*cache"
    r"|\.coverage(\..*)?|coverage\.xml|junit.*\.xml|\.gitignore|\.gitkeep|\.DS_Store|Thumbs\.db"
)
PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")  # on Linux, and on macOS


def is_built(path: Path) -> bool:
    """Whether a file or folder is code, a build's result, an environment or a cache."""
    if not os.path.isdir(path):
        return bool(FILES.fullmatch(path.name)) or _is_program(path)
    if path.name in LEFT_OUT or FOLDERS.fullmatch(path.name) or is_environment(path):
        return True
    if any(os.path.lexists(path / mark) for mark in MARKS):
        return True
    # A name such as `out` says nothing, so one file of another kind makes it a folder of data.
    return all(is_built(Path(top, name)) for top, _, names in os.walk(path) for name in names)


def _is_program(file: Path) -> bool:
    if os.access(file, os.X_OK) and file.is_file():
        with suppress(OSError), file.open("rb") as opened:
            return opened.read(4) in PROGRAM_STARTS
    return False
