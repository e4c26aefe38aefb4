"""Find the values in a text that are plainly credentials: by their own form, or by their name."""

import re
from collections.abc import Iterator

from lessonkit.project.credential_forms import BLOCKS, FORMS, Form
from lessonkit.project.credential_names import Span, kind_of, named_values

PLACEHOLDER = re.compile(
    r"""
    .*(\$\{ | \{\{ | \{[\w.]*\} | <[\w :|-]+> | %\(\w+\)s)  # ${NAME}  {name}  <your password>
    | \$+\( | .*\$\([\w ./-]+\)                             # $(command)
    | (\$+[A-Za-z_]+ | \$[A-Z_0-9]+ | %\w+% | %[sv])$       # $NAME  $1  %NAME%  %s
    | ([A-Z]+(_[A-Z]+)+ | \W?(?P<one>.)(?P=one)*)$          # DB_PASSWORD  ****
    | [~^]?\d+\.\d+\.\d+$                                   # a package's version
    | ![a-z]+[ ] | [~.]+/ | /[a-z]+/ | \w+://               # a YAML tag, a path, an address
    | ["'][ ]?[+.&].*[+.&][ ]?["']$                         # code: password = '" + name + "'
    | \\(033|x1b|e)\[                                       # a terminal's colour
    | (?i:true|false|null|none|required|optional|string|function|undefined|inherit)$
    | (?i:pass|passed|password|secret)$
    """,
    re.VERBOSE,
)
# Each search of a project masks every file. The key has a hash, so that no text stays in memory.
_known: dict[tuple[int, int, str], tuple[Span, ...]] = {}


def credential_spans(text: str, path: str = "") -> tuple[Span, ...]:
    """Where the credentials stand in a file's text, in order. None of them spans two lines."""
    kind = kind_of(path)
    if (key := (hash(text), len(text), kind)) not in _known:
        _known[key] = _spans(text, kind)
    return _known[key]


def _spans(text: str, kind: str) -> tuple[Span, ...]:
    lower = text.encode("ascii", "replace").decode().lower()  # It has the text's own length.
    found = [*_by_form(text, lower), *named_values(text, lower, kind)]
    spans = [(start, end) for start, end in found if not PLACEHOLDER.match(text[start:end][:300])]
    spans += _repeats(text, {text[start:end] for start, end in spans})
    joined = list[Span]()
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)


def is_distinctive(value: str) -> bool:
    """Whether a credential can be told from other text, where its name is not beside it."""
    return len(value) >= (14 if value.isalpha() else 8)


def _by_form(text: str, lower: str) -> Iterator[Span]:
    for form in FORMS.values():
        for found in _matches(form, text, lower):
            yield found.span(found.lastindex or 0)
    for form, one_line in BLOCKS.values():
        for block in _matches(form, text, lower):
            for line in re.compile(one_line).finditer(text, *block.span("lines")):
                yield line.span(1)


def _matches(form: Form, text: str, lower: str) -> Iterator[re.Match[str]]:
    if any(word in lower for word in form.words.lower().split()):
        yield from re.finditer(form.pattern, text)


def _repeats(text: str, values: set[str]) -> list[Span]:
    """The same value may also stand in quotes, where no name gives it away."""
    distinctive = set(filter(is_distinctive, values))
    strings = re.finditer(r"""(?<=["'])[^"'\n]++(?=["'])""", text) if distinctive else []
    return [string.span() for string in strings if string[0] in distinctive]
