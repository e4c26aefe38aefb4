"""Which files belong in the map, and what each is for. Only a file's path is looked at."""

import re
from functools import lru_cache
from typing import Literal

from lessonkit.project.languages import LANGUAGES, language_of, suffix_of

Role = Literal["code", "test", "docs", "history", "example", "vendored"]

PROSE = {".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ""}
OTHERS = """ipynb pyx vue c h cc cpp hpp cs kt scala php rb swift dart lua r sh ps1 sql
html css scss jinja j2 toml yaml yml ini cfg json"""
MAPPED = PROSE | {suffix for each in LANGUAGES for suffix in each.suffixes}
MAPPED |= {f".{suffix}" for suffix in OTHERS.split()}

# The first that fits decides. `test/` inside a package is a library, as in `django/test/`.
PATTERNS: dict[Role, str] = {
    "vendored": r"/(_?vendor(ed)?|third_?party|externals?|dist)/|\.min\.\w+$|[-.]lock\.\w+$",
    "test": r"^(/src)?/test/|/(tests|__tests__|testdata)/|[_.](test|spec)\.\w+$",
    "example": r"/(examples?|demos?|benchmarks?)/",
    "history": r"/(change(s|log)|history|news|pkg-info|authors)(\.(md|rst|txt))?$"
    r"|/(releases|whats_?new)/.*\.(md|rst|txt)$",
    "docs": r"^/docs?/",
}


def is_mapped(path: str) -> bool:
    return suffix_of(path) in MAPPED and not path.rpartition("/")[2].startswith(".")


@lru_cache(maxsize=4096)
def role_of(path: str) -> Role:
    language = language_of(path)
    named_as_test = language and re.search(language.tests, f"/{path}")
    for role, pattern in PATTERNS.items():
        if re.search(pattern, f"/{path.lower()}") or (role == "test" and named_as_test):
            return role
    return "docs" if suffix_of(path) in PROSE else "code"


def is_test(path: str) -> bool:
    return role_of(path) == "test"
