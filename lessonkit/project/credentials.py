"""Find the values in a text that are plainly credentials: by their own form, or by their name."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

Span = tuple[int, int]

# In a settings file a value needs no quotes. In code, a bare word is a variable.
SETTINGS = {".toml", ".yaml", ".yml", ".json", ".ini", ".cfg", ".conf", ".properties", ".xml"}
SETTINGS |= {".env", ".cnf", ".config", ".sh", ".tfvars"}
PROSE = {"", ".txt", ".md", ".rst", ".log"}  # and a program's output, which has no name

# By form. Each pattern is tried only on a text that holds one of its words, which is much quicker.
PREFIXES = "ghp_ gho_ ghs_ ghu_ github_pat_ glpat- hf_ npm_ pypi- sk- sk_live_ sk_test_ xoxb- AIza"
FORMS = {
    PREFIXES.lower(): rf"\b((?:{'|'.join(PREFIXES.split())})(?=[\w-]*[^\W_]{{16}})[\w-]{{20,}})",
    "akia asia": r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
    "eyj": r"\b(eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})",  # a JSON web token
    "://": r"://[^\s/:@'\"]*:(?!pass(?:word)?@)([^\s/'\"]+)@[\w\[]",  # postgres://me:VALUE@host
    "hooks.slack.com": r"hooks\.slack\.com/services/([\w/]{20,})",
    "bearer authorization": r"(?i)(?:bearer|ization\W+(?:basic|token)) (?=\S*\d)([\w.+/-]{12,}=*)",
    "password identified": r"(?:PASSWORD|IDENTIFIED BY) '([^'\s]+)'",  # SQL
    "--pass --requirepass": r"--(?:password|requirepass) +(?=\S*\d)([^\s'\"]+)",
}
PRIVATE_KEY = re.compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.{0,12000}?)-----END")
KEY_LINE = re.compile(r"(?m)(?:\\n|^|['\"])[ \t]*([A-Za-z0-9+/=]{4,})(?=\\[rn]|['\"]|\s*$)")

# By name: a name's last word, then a separator, and then the value.
NAME = re.compile(r"pass|pwd|secret|token|key|credential")
ASSIGNMENT = re.compile(
    r"""
    (?P<word>[a-z]+(?:_key)?) (?:_(?:prod|production|dev|staging|live|test|base|old|new)|_?\d)?
    (?: :[ ][\w |\[\]]{1,30} [ ]=                  # password: str = x
      | (?:\\?["']\]?)? : (?!=)                    # password: x        "password": x
      | (?:\\?["']\]?)? [ ]* (?:==|=>|:=|=|>)      # password = x       <password>x
      | (?P<lookup>["']) (?: ,\s*(?:default=)?     # getenv("PASSWORD", x)
                           | \)[ ]or )             # getenv("PASSWORD") or x
      | ["']?\n[ ]*value:                          # Kubernetes' name and value
    ) [ \t]* (?:(?:Secret\w*)?\(\s*)?              # SecretStr(x), or x on a line of its own
    (?: [bru]?\\?(?P<quote>["'`]) (?P<quoted>[^\n]{0,500}?) \\?(?P=quote)
      | (?P<rest>(?P<bare>[^\s"'`<>,;&()\[\]{}\\]+)[^\n<]{0,500}?) [ \t]*(?=[ \t]\#|</|$) )
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
# How a whole name ends. A password may be any word, but a token is often a parser's.
PASSWORD = re.compile(
    r"(?i:pass(word|wd|phrase)|[_;]pwd|secret(_?key)?|(db|smtp|mail|admin|user)[_.-]?pass)$|_PASS$"
)
TOKEN = re.compile(r"(?i:token|credentials?|(api|access|private|account|auth)[_.-]?key)$|_KEY$")
PLACEHOLDER = re.compile(
    r"""
    .*(\$[{(] | \{\{ | \{[\w.]*\} | <[\w |-]+> | %\(\w+\)s)    # ${NAME}  {name}  <your password>
    | (\$[A-Za-z_]+ | %s | [A-Z]+(_[A-Z]+)+ | \W?(?P<one>.)(?P=one)*)$  # $NAME  DB_PASSWORD  ****
    | ![a-z]+[ ] | [~.]+/ | /[a-z]+/ | \w+://                  # a YAML tag, a path, an address
    | (?i:true|false|null|none|required|optional|string|inherit|pass(word)?|secret)$
    """,
    re.VERBOSE,
)


def credential_spans(text: str, path: str = "") -> list[Span]:
    """Where the credentials stand in a file's text, in order. None of them spans two lines."""
    lower = text.encode("ascii", "replace").decode().lower()  # It has the text's own length.
    spans = [*_by_form(text, lower), *_by_name(text, lower, PurePosixPath(path.lower()))]
    spans += _repeats(text, {text[start:end] for start, end in spans})
    ordered = list[Span]()
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not ordered or start >= ordered[-1][1]:
            ordered.append((start, end))
    return ordered


def is_distinctive(value: str) -> bool:
    """Whether a credential can be told from other text, where its name is not beside it."""
    return len(value) >= (14 if value.isalpha() else 8)


def _repeats(text: str, values: set[str]) -> list[Span]:
    """The same value may also stand in quotes, where no name gives it away."""
    distinctive = set(filter(is_distinctive, values))
    strings = re.finditer(r"""(?<=["'])[^"'\n]+(?=["'])""", text) if distinctive else []
    return [string.span() for string in strings if string[0] in distinctive]


def _by_form(text: str, lower: str) -> Iterator[Span]:
    for words, pattern in FORMS.items():
        if any(word in lower for word in words.split()):
            found = re.finditer(pattern, text)
            yield from (each.span(1) for each in found if not PLACEHOLDER.match(each[1]))
    for block in PRIVATE_KEY.finditer(text) if "private key" in lower else []:
        yield from (line.span(1) for line in KEY_LINE.finditer(text, *block.span(1)))


def _by_name(text: str, lower: str, file: PurePosixPath) -> Iterator[Span]:
    in_settings = file.suffix in SETTINGS or file.name.startswith((".env", "dockerfile"))
    in_code = not in_settings and file.suffix not in PROSE
    for word in NAME.finditer(lower):
        if not (found := ASSIGNMENT.match(text, word.start())):
            continue
        before = text[max(word.start() - 300, 0) : word.start()]
        line, name = before.rpartition("\n")[2], before[-12:] + found["word"]
        if found["lookup"] and not re.search(r"""\(\s*["'][A-Z0-9_]+$""", before + found["word"]):
            continue  # It is one word in a list.
        if found["quote"]:
            part = "quoted"
        elif in_settings and re.fullmatch(r"[\s#-]*(export |ENV |name: )?<?[\w.-]*", line):
            part = "rest"
        elif not in_code or _is_quoted(line + text[word.start() : found.start("bare")]):
            part = "bare"
        else:
            continue
        if PLACEHOLDER.match(value := found[part]):
            continue
        if PASSWORD.search(name) and part != "bare":
            is_credential = _may_be_a_password(value, in_settings)
        else:
            is_credential = any(p.search(name) for p in (PASSWORD, TOKEN)) and _looks_made_up(value)
        if is_credential:
            yield found.span(part)


def _is_quoted(start_of_line: str) -> bool:
    """Whether what follows this code is in a string or a comment."""
    unclosed = re.sub(r"""(["']).*?\1""", "", start_of_line)
    return bool(re.search(r"""["'#]|//""", unclosed))


def _may_be_a_password(value: str, in_settings: bool) -> bool:
    """Not so a label such as "Enter your password", or in code a name such as `too_short`."""
    if " " in value:
        return in_settings and value[0].islower() and not NAME.search(value)
    is_a_name = not in_settings and re.fullmatch(r"[a-z]+(_[a-z]+)+", value)
    return len(value) >= 4 and not is_a_name and bool(re.search("[A-Za-z0-9]", value))


def _looks_made_up(value: str) -> bool:
    """Whether it has a random part, and is no sentence or file name."""
    if len(value) < 8 or value.isdigit() or re.search(r" |/.*\.\w+$", value):
        return False
    parts = re.findall(r"[A-Za-z0-9]+", value)
    is_long = value.isalnum() and len(value) >= 20 and not NAME.search(value.lower())
    return is_long or any(re.search(r"\d{3}|\d[A-Za-z]+\d", part) for part in parts)
