"""Names and keys that the code's author may have meant, taken from the code around a bug."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

from lessonkit.codemap.words import words

FAMILIES = """
min max | any all | floor ceil round | startswith endswith | strip lstrip rstrip | split rsplit
| lower upper casefold | append extend | match fullmatch search | find rfind | keys values items
| partition rpartition | ljust rjust | int float | sorted reversed | get pop setdefault
"""
BUILT_IN = {name for kind in (str, bytes, list, dict, set) for name in dir(kind) if name[0] != "_"}
MISSING = re.compile(r"(?:has no attribute|NameError: name|KeyError:|local variable) '(\w+)'")
QUOTED = re.compile(r"""(["'])((?:(?!\1)[^\\\n]|\\.)+)\1""")


class Nearby:
    def __init__(self, code: Iterable[str], tests: str, errors: str) -> None:
        """`code` is the text of the files that ran. `tests` and `errors` are the failing ones'."""
        source = "\n".join(code)
        self.text, self.told = f"{source}\n{tests}", set(words(tests))
        self.mentions = Counter(re.findall(r"\w+", source))
        self.missing = set(MISSING.findall(errors))  # names that an error says are not there
        self.misspelt = self.missing - set(re.findall(r"\.(\w+) = ", source))  # nor ever set
        self.lacking = sorted(set(re.findall(r"'(\w+)' object has no attribute '(\w+)'", errors)))
        self.met_none, self.met_empty = "NoneType" in errors, "IndexError" in errors
        self.texts = list(dict.fromkeys(text for _, text in QUOTED.findall(tests)))[:40]
        signs = Counter(re.findall(r"""[^\w\\'"]""", "".join(self.texts)))
        self.signs = sorted(signs, key=source.count)[:8]  # first those that the code least knows
        self.errors = list(dict.fromkeys(re.findall(r"(?m)^([A-Z]\w*Error)\b", errors)))
        self.attributes = {*re.findall(r"(?:\.|def )([A-Za-z_]\w*)", self.text), *BUILT_IN}
        keys = re.findall(r"""(?:\[|\.get\()["'](\w+)["']|["'](\w+)["']:""", self.text)
        self.keys = [key for key, _ in Counter(map("".join, keys)).most_common(12)]

    def like(self, name: str, known: Iterable[str]) -> list[str]:
        """Those of the known names that are spelt like this one. A missing one gets more."""
        count, cutoff = (5, 0.5) if name in self.missing else (2, 0.7)
        return get_close_matches(name, sorted(set(known) - {name}), count, cutoff)

    def lacked_by(self, owner: str) -> list[str]:
        """The attributes that an error misses on an object of this class, or of a subclass."""
        heirs = re.findall(rf"class (\w+)\([^)]*\b{owner}\b", self.text)
        return [name for kind, name in self.lacking if kind in (owner, *heirs)]

    def kin(self, name: str) -> list[str]:
        """Attributes that start as this one does: `is_blank` for `is_empty`."""
        start = re.match(r"_*[a-z]+_", name)
        return self._likeliest(a for a in self.attributes if start and a.startswith(start[0]))[:6]

    def parameters(self, called: str) -> dict[str, str]:
        """Those of that function, or of that class's `__init__`, with any one-word default."""
        name = re.escape(called)
        heading = rf"(?s)(?:def {name}|class {name}\b.*?def __init__)(\(.*?)\)(?: ->[^\n]*)?:\n"
        found = re.search(heading, self.text)
        parameter = r"[(,]\s*(\w+)(?::(?:\[[^=]*?\]|[^,=])+)?(?:\s*=\s*(\w+))?"
        return dict(re.findall(parameter, found[1])) if found else {}

    def members(self, owner: str) -> list[str]:
        """What else follows `owner.`, or is an upper-case word of the tests and of the code."""
        found = re.findall(rf"(?<![\w.]){re.escape(owner)}\.(\w+)", self.text)
        found += self.attributes.intersection(word.upper() for word in self.told)
        return self._likeliest(found)[:12]

    def _likeliest(self, names: Iterable[str]) -> list[str]:
        """First the names that the tests speak of, and then the common ones."""
        return sorted(
            set(names), key=lambda n: (not self.told.issuperset(words(n)), -self.mentions[n], n)
        )


def relatives(name: str) -> list[str]:
    """The built-in names that are easily mistaken for this one."""
    families = (family.split() for family in FAMILIES.split("|"))
    return [other for family in families if name in family for other in family if other != name]
