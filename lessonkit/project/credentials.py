"""Find the values in a text that are plainly credentials: by their own form, or by their name."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

Span = tuple[int, int]

# In a settings file a value needs no quotes. In code, a bare word is a variable.
SETTINGS = {".toml", ".yaml", ".yml", ".json", ".ini", ".cfg", ".conf", ".properties", ".xml"}
SETTINGS |= {".env", ".cnf", ".config", ".sh", ".tfvars"}
PROSE = {"", ".txt", ".md", ".rst", ".log"}  # and a program's output, which has no name

# Each pattern is looked for only in a text that holds one of its words, which is much quicker.
FORMS = {
    "akia asia": r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
    "ghp_ gho_ ghs_ ghu_ github_pat_ glpat- hf_ npm_ pypi- sk- k_live_ k_test_ xox aiza": (
        r"\b((?:gh[posu]_|github_pat_|glpat-|hf_|npm_|pypi-|sk-|[sr]k_(?:live|test)_|xox[a-z]-"
        r"|AIza)(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,})"
    ),
    "eyj": r"\b(eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})",
    "://": r"://[^\s/:@'\"]*:((?![$<{%*]|pass(?:word)?@)[^\s/'\"]+)@[\w\[]",
    "hooks.slack.com": r"hooks\.slack\.com/services/([\w/]{20,})",
    "bearer authorization": r"(?i:bearer|authorization\W{1,5}(?:basic|token)) +"
    r"((?=[\w.+/-]*\d)[\w.+/-]{12,}=*)",
}
PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.{0,12000}?)-----END", re.DOTALL
)
KEY_LINE = re.compile(r"(?:\\n|^|['\"])[ \t]*([A-Za-z0-9+/=]{4,})(?=\\[rn]|['\"]|\s*$)", re.M)

NAME = re.compile(r"pass|pwd|secret|token|key|credential")
ASSIGNMENT = re.compile(
    r"""
    (?: (?P<password> pass(?:word|wd|phrase) | (?<=[_.;-])(?:pass|pwd) | secret(?:[_-]?key)? )
      | token | credentials? | (?:(?<=api)|(?<=access)|(?<=private)|(?<=account))key
      | (?-i:(?<=_)KEY) | (?:(?<=api.)|(?<=access.)|(?<=private.)|(?<=auth.)|(?<=signing.))key )
    (?:_base|_?\d{1,2})?
    (?: (?:\\?["'])?\]? [ \t]* (?::[ ]?\w+[ ]?(?==))? (?:==|=>|:=|[=:>])  # name = value
      | (?-i:(?<=[A-Z]))["'](?P<comma>,) )                              # getenv("NAME", value)
    [ \t]*
    (?: [bru]?\\?(?P<quote>["'`]) (?P<quoted>[^\n]{0,500}?) \\?(?P=quote)
      | (?P<bare>(?P<word>[^\s"'`<>,;&()\[\]{}\\]+)[^\n<]{0,500}?) [ \t]*(?=[ \t]\#|</|$) )
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
PLACEHOLDER = re.compile(
    r"[<{\[^]|\$[{(]|\$[A-Za-z_]+$|%[(s]|![a-z]+ |[~.]+/|/[a-z]+/|\w+://|.*\{[\w.]*\}|\W?(.)\1*$"
    r"|[A-Z]+(_[A-Z]+)+$|(?i:true|false|null|none|required|optional|string|inherit)$"
)
# Such as `new_password` or "Enter your password": it speaks of a credential, and is none.
MENTION = re.compile(r"(?i)(?<![a-z])(pass(word|wd|phrase)?|secret|token|key)s?(?![a-z])")


def credential_spans(text: str, path: str = "") -> list[Span]:
    """Where the credentials stand in a file's text, in order. None of them spans two lines."""
    lower = text.encode("ascii", "replace").decode().lower()  # It has the text's own length.
    spans = set[Span]()
    for words, pattern in FORMS.items():
        if any(word in lower for word in words.split()):
            spans.update(found.span(1) for found in re.finditer(pattern, text))
    for block in PRIVATE_KEY.finditer(text) if "private key" in lower else []:
        spans.update(line.span(1) for line in KEY_LINE.finditer(text, *block.span(1)))
    spans.update(_assigned(text, (name.start() for name in NAME.finditer(lower)), path))
    ordered = list[Span]()
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not ordered or start >= ordered[-1][1]:
            ordered.append((start, end))
    return ordered


def is_distinctive(value: str) -> bool:
    """Whether a credential can be told from other text, where its name is not beside it."""
    return len(value) >= (14 if value.isalpha() else 8)


def _assigned(text: str, names: Iterable[int], path: str) -> Iterator[Span]:
    """The credentials that are given to the names at these places."""
    file = PurePosixPath(path.lower())
    in_settings = file.suffix in SETTINGS or file.name.startswith(".env")
    is_code = not in_settings and file.suffix not in PROSE
    for found in filter(None, (ASSIGNMENT.match(text, at) for at in names)):
        line = text[max(found.start() - 500, 0) : found.start()].rpartition("\n")[2]
        if found["comma"] and not re.search(r"""\(["']\w*$""", line):
            continue
        if found["quote"]:
            part, any_word = "quoted", in_settings or " " not in found["quoted"]
        elif in_settings and re.fullmatch(r"[\s#-]*(export )?<?[\w.-]*", line):
            part, any_word = "bare", True
        elif re.fullmatch(r"[A-Z]+(_[A-Z]+\d*)+", found["word"]):
            continue  # a constant
        elif not is_code or _is_quoted(line + text[found.start() : found.start("word")]):
            part, any_word = "word", False
        else:
            continue
        if _is_credential(found[part], any_word and bool(found["password"])):
            yield found.span(part)


def _is_quoted(start_of_line: str) -> bool:
    """Whether what follows this code is in a string or a comment."""
    unclosed = re.sub(r"""(["']).*?\1""", "", start_of_line)
    return bool(re.search(r"""["'#]|//""", unclosed))


def _is_credential(value: str, any_word: bool) -> bool:
    """A password may be `any_word`. A token is often a parser's, so it must look made up."""
    if len(value) < 4 or PLACEHOLDER.match(value):
        return False
    has_digits = bool(re.search(r"\d", value))
    if " " in value:
        return any_word and value[0].islower() and not MENTION.search(value)
    if any_word:
        return has_digits or (value.isascii() and not MENTION.search(value))
    if re.fullmatch(r"[A-Za-z_.-]*\d?[A-Za-z_.-]*", value):  # It may be a name, such as `utf8.key`.
        return len(value) >= 20 and value.isalnum() and not NAME.search(value.lower())
    return len(value) >= 8 and has_digits and not value.isdigit()
