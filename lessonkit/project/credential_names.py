"""The credentials that a name gives away, as in `DB_PASSWORD = "VALUE"`."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

Span = tuple[int, int]

# In a settings file or a script, a value needs no quotes. In code, a bare word is a variable.
SETTINGS = {".toml", ".yaml", ".yml", ".json", ".ini", ".cfg", ".conf", ".properties", ".xml"}
SETTINGS |= {".env", ".cnf", ".config", ".tfvars", ".service", ".plist", ".http"}
SCRIPTS = {".sh", ".bash", ".zsh", ".bat", ".cmd", ".mk", ".dockerfile"}
SCRIPT_NAMES = ("dockerfile", "containerfile", "makefile", "procfile", "crontab", ".bash", ".zsh")
PROSE = {"", ".txt", ".md", ".rst", ".log"}  # and a program's output, which has no name

# The last word of a name, and how the whole name ends. A password may be any word, but a token
# is often a parser's, and a key a dictionary's.
NAME = re.compile(r"pass|pwd|secret|token|key|credential")
LAST_WORD = re.compile(rf"{NAME.pattern}|pw\b|psk\b|auth\b|salt\b|session_?id")
PASSWORD = re.compile(
    r"""(?x)
    (?i: pass(word|wd|phrase) | [_;]pwd | secret(_?key)? | [a-z]_pw | rediscli_auth
       | (db|database|smtp|mail|admin|user|root|ftp|ssh|sql|redis|become|require)[_.-]?pass )$
    | (\b|_)PASS$ | \b(pass|pwd|pw|psk)$
    """
)
# This names a route or a button.
AN_ACTION = re.compile(r"(?i)(?<![a-z])(forgot|reset|change|show|hide)[_-]?password$")
KEYS = "api|access|private|account|auth|app|client|master|signing|encryption|license|subscription"
TOKEN = re.compile(rf"(?i:token|credentials?|auth|salt|session_?id|({KEYS})[_. -]?key)$|_KEY$")
API_KEY = re.compile(r"(?i)api[_-]?(key|token)$")
RANDOM_KEY = re.compile(r"(?=.*[a-z][A-Z])(?=.*\d[A-Za-z]+\d)[\w+/-]{12,}=*")  # for any other key

ASSIGNMENT = re.compile(
    r"""
    (?P<word>[a-z]{1,12}(?:_key|_id)?)
    (?:_(?:prod|production|dev|staging|live|test|base|old|new|b64|db|admin|root)|_?\d|-data)?
    (?: :[ ][\w |\[\]&']{1,30} [ ]=                # password: str = x
      | (?:[ ]string|\[\d{0,4}\]) [ ]=             # password string = x        password[] = x
      | (?:\\?["']\]?)? :[-=]? (?!=)               # password: x        ${PASSWORD:-x}
      | (?:\\?["']\]?)? [ \t]{0,60}                # password = x       <password>x
          (?:[=!]==?|=>|[:?]=|=|<-|>(?:<!\[CDATA\[)?)
      | (?:["'][\])])? [ ](?:\|\||\?\?|or|\?:)     # getenv("PASSWORD") or x
          (?=[ ]["'])
      | ["']?,? \s{1,60} "?value"?[:=]             # name="password" value=x
      | (?P<pair>["']) ,\s{0,60}(?:default=)?      # getenv("PASSWORD", x)
      | </key>\s{0,60}<string>                     # a property list
      | (?:\.equals | (?P<call>)) (?=\(["'])       # password.equals(x)        setPassword(x)
      | (?P<space>[ ])                             # ENV PASSWORD x
    ) [ \t]{0,60} (?:&\w{1,40}[ ])?                 # a YAML anchor
    (?: (?:Secret\w{0,9}|Field|\[\]byte)?\( \s{0,60} (?:default=)?  # SecretStr(x)
      | \\?\n[ ]{1,60} (?=["'][^\n]{0,300}["'],?$) (?![^\n]{0,300}["']:)  # x on the next line
    )?
    (?: [bfnru@]?(?P<quote>"{3}|'{3}|\\?["'`])
          (?P<quoted>(?:\\.|[^\\\n]){0,8000}?) (?P=quote)
      | (?P<bare>[^\s"'`<>,;&()\[\]{}\\]+) )
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
# Some separators have other uses too. They count only after a text that ends like this.
ONLY_AFTER = {
    "pair": r"""(\(\s*["'][A-Z0-9_]+|(?i:set\w*|get|put|add\w*|header|env|fill)\(["'][\w.#-]+)\Z""",
    "call": r"(\b(set|with)\w+|\.(password|auth|token|apiKey|clientSecret))\Z",
    "space": r"(?m)((ENV|#define|setenv) \w+|config(ure)? set \S+"
    r"|requirepass|^\s*(store|key)?[pP]assword)\Z",
}
STARTS_THE_LINE = re.compile(r"""[\s#-]*(export |ENV |ARG |set |name: )?<?[\w.:/-]*""")
END_OF_SETTING = re.compile(r"\n|[ \t]#|</|\]\]>")
END_OF_WORD = re.compile(r"""[\s"'`\\]|;(?:[\s"']|$|[\w ]{1,30}=)|&&""")
A_COMMAND_FOLLOWS = re.compile(r" (-|\\$|&&|[A-Z_]+=|\./|psql|pg_|mysql|redis-cli)")
# Server=db;Password=x        --password=x        host=db password=x
AMONG_OPTIONS = re.compile(r"(;|--|\b(host|user|dbname)=[^\s,]+ )$")
LONG = 300  # characters


def named_values(text: str, lower: str, kind: str) -> Iterator[Span]:
    """Where each value stands that has a credential's name and may be one."""
    done = 0
    for word in LAST_WORD.finditer(lower):
        if word.start() < done or not (found := ASSIGNMENT.match(text, word.start())):
            continue
        if len(found[0]) > LONG:  # It is slow to look at a long value again for each name in it.
            done = found.end()
        before = text[max(word.start() - LONG, 0) : word.start()]
        needed = [pattern for part, pattern in ONLY_AFTER.items() if found[part] is not None]
        if needed and not re.search(needed[0], before + found["word"]):
            continue
        if span := _value(found, before, kind):
            yield span


def kind_of(path: str) -> str:
    """One of "settings", "script", "prose" and "code"."""
    file = PurePosixPath(path.lower())
    if file.suffix in (".example", ".sample", ".template", ".dist", ".j2", ".bak"):
        file = PurePosixPath(file.stem)
    if file.suffix in SETTINGS or file.name.startswith(".env"):
        return "settings"
    if file.suffix in SCRIPTS or file.name.startswith(SCRIPT_NAMES):
        return "script"
    return "prose" if file.suffix in PROSE else "code"


def _value(found: re.Match[str], before: str, kind: str) -> Span | None:
    """Where the value of one assignment stands, if it may be a credential."""
    name, line = before[-14:] + found["word"], before.rpartition("\n")[2]
    if AN_ACTION.search(name) and not re.search(r"\d", found["quoted"] or found["bare"] or ""):
        return None
    if not (PASSWORD.search(name) or TOKEN.search(name)):
        is_any_key = found["word"].lower() == "key" and RANDOM_KEY.fullmatch(found["quoted"] or "")
        return found.span("quoted") if is_any_key else None
    if found["quote"]:
        start, value = found.start("quoted"), found["quoted"]
    else:
        start, value = found.start("bare"), _unquoted_value(found, line, kind)
        if kind == "code" and not _is_quoted(line + found.string[found.start() : start]):
            return None
    if not value:  # It may be a word in a sentence, so it has to look like a credential.
        value = found["bare"] or ""
        is_credential = _looks_random(value) or (PASSWORD.search(name) and _word_and_number(value))
    elif PASSWORD.search(name):
        is_credential = _may_be_a_password(value, found["word"], kind)
    elif API_KEY.search(name):
        is_credential = _looks_random(value) or (len(value) >= 8 and _word_and_number(value))
    else:
        is_credential = _looks_random(value)
    return (start, start + len(value)) if is_credential else None


def _unquoted_value(found: re.Match[str], line: str, kind: str) -> str:
    """The value, where its place shows that it is one. `line` is what stands before its name."""
    text, start = found.string, found.start("bare")
    separator, ahead = text[found.end("word") : start], text[start : found.end() + LONG]
    rest = END_OF_SETTING.split(ahead)[0].rstrip()
    in_a_command = separator == "=" and (kind == "script" or A_COMMAND_FOLLOWS.search(rest))
    if kind in ("settings", "script") and STARTS_THE_LINE.fullmatch(line) and not in_a_command:
        return rest  # password: two words
    if separator == "=" and line.endswith(("?", "&")):
        return re.split(r"""[\s"'`&<>)\\]""", ahead)[0]  # ?password=x&ssl=true
    is_a_variable = kind == "script" or found["word"].isupper()  # PGPASSWORD=x psql
    if separator == "=" and (is_a_variable or AMONG_OPTIONS.search(line)):
        return END_OF_WORD.split(ahead)[0]
    if separator == ":-" or (separator.endswith(">") and kind == "settings"):
        return found["bare"]  # ${PASSWORD:-x}, or <a name="password">x</a>
    return ""


def _is_quoted(start_of_line: str) -> bool:
    """Whether what follows this code is in a string or a comment."""
    unclosed = re.sub(r"""(["']).*?\1""", "", start_of_line)
    return bool(re.search(r"""["'`#]|//""", unclosed))


def _may_be_a_password(value: str, word: str, kind: str) -> bool:
    """Not so a label such as "Enter your password", or in code a name such as `too_short`."""
    if " " in value:
        return value == value.strip() and not _is_a_label(value, word)
    is_a_name = kind in ("code", "prose") and re.fullmatch(r"[a-z]+(_[a-z]+)+", value)
    return len(value) >= 4 and not is_a_name and bool(re.search(r"\w", value))


def _is_a_label(value: str, word: str) -> bool:
    names_a_password = NAME.search(value.lower())
    if re.search(r"(?i)\b(your|must|enter|invalid|incorrect|required|too|least)\b", value):
        return bool(names_a_password) or value[0].isupper()
    if word.isupper() or re.search(r"\d", value):
        return False
    return value[0].isupper() and (bool(names_a_password) or value[-1] in ".:?")


def _looks_random(value: str) -> bool:
    """Whether it has a random part, and is no sentence or file name."""
    if len(value) < 8 or value.isdigit() or " " in value or re.search(r"/[\w-]+\.\w+$", value):
        return False
    is_a_long_name = len(value) < 32 and NAME.search(value.lower())
    is_long = re.fullmatch(r"[A-Za-z0-9+/]{20,}=*", value) and not is_a_long_name
    return bool(is_long or re.search(r"\d{3}|\d[A-Za-z]+\d", value))


def _word_and_number(value: str) -> bool:
    """Such as `hunter2`, but not the variable `password2`."""
    return bool(re.fullmatch(r"(?!pass)[A-Za-z]{3,}\d+\W?", value))
