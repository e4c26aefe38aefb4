"""The notations in which models write a call: JSON, Python, XML and Gemma's own.

Each reader takes a text and a position, and returns the calls there and where they end.
"""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from lessonkit.model.marks import PREFIX
from lessonkit.model.reply import Call

Tools = dict[str, dict[str, Any]]  # A tool's name, and the schemas of its parameters.
Found = tuple[list[Call], int] | None

NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
WRAPPER_KEYS = ("function", "function_call", "tool_call", "tool_calls")
IGNORED_KEYS = ("id", "tool_call_id", "type", "index", "thought")
UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
TOKEN = re.compile(r'''"""[\s\S]*?"""|"(?:[^"\\]|\\[\s\S])*+"|'(?:[^'\\\n]|\\.)*+'|[][(){}"]''')
XML_ARGUMENT = re.compile(
    rf"""\s*<{PREFIX}(?:parameter(?:=|\ name=)|arg_key>)"?(\w+)"?(?:</arg_key>\s*<arg_value)?[^<>]*>
        \n?(.*?)\n?(?:</{PREFIX}parameter>|</arg_value>|(?=<parameter[=\ ]|</function>))""",
    re.DOTALL | re.VERBOSE,
)
XML_OPENING = re.compile(
    rf"(?:<{PREFIX}tool_call>\s*[\w.-]*\s*)?(?:<{PREFIX}(?:function|invoke)[= ][^<>]*>)?"
)
XML_ELEMENT = re.compile(r"\s*<(\w+)>\n?(.*?)\n?</\1>", re.DOTALL)
# Gemma's keys are bare, and its strings lie between two tokens, with nothing escaped.
GEMMA_TOKEN = re.compile(
    r"""(?P<quote><\|"\|>|<escape>)(?P<string>.*?)(?P=quote)
      | "(?:[^"\\]|\\.)*+" | (?P<key>[\w-]++)(?=\s*:) | [\w-]+ | [^"<]""",
    re.DOTALL | re.VERBOSE,
)


def bracketed(text: str, start: int) -> tuple[str, int] | None:
    """The text from a bracket to its partner. A call that lacks only its last brace gets it."""
    depth, last = 0, start
    for token in TOKEN.finditer(text, start):
        if token[0] == '"':  # A string that never ends: the reply was cut off.
            return None
        if depth == 1 and text[start] + text[last - 1] == "{}" and _ends(text, last):
            break
        depth += (token[0] in "[({") - (token[0] in "])}")
        last = token.end()
        if depth == 0:
            return text[start:last], last
    if depth == 1 and text[start] + text[last - 1] == "{}" and _ends(text, last):
        return text[start:last] + "}", last
    return None


def _ends(text: str, at: int) -> bool:
    return bool(re.compile(r"\s*(?:[<`\]]|\Z)").match(text, at))


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        words = {"true": True, "false": False, "null": None}
        return ast.Constant(words[node.id]) if node.id in words else node


def _python(source: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        tree: ast.Expression = _JsonWords().visit(ast.parse(source.strip(), mode="eval"))
    return tree.body


def _plain(value: Any) -> Any:
    """The value as strict JSON in valid Unicode would give it, since it goes back to the server."""
    text = json.dumps(value, allow_nan=False, ensure_ascii=False)
    return json.loads(text.encode(errors="replace"))


def literal(source: str) -> Any:
    """JSON, or a Python literal, which covers single quotes and trailing commas. Else None."""
    with suppress(*UNREADABLE):
        return _plain(json.loads(source, strict=False))
    with suppress(*UNREADABLE):
        return _plain(ast.literal_eval(_python(source)))
    return None


def as_arguments(value: Any) -> dict[str, Any] | None:
    """An object, however many times it was encoded. Nothing at all means no arguments."""
    if value in (None, "", "null", []):
        return {}
    while isinstance(value, str):
        value = literal(value)
    return value if isinstance(value, dict) else None


def run_together(source: str) -> list[dict[str, Any]]:
    """The objects in `{...}{...}`, as a server writes two calls that it took for one."""
    objects, start = list[dict[str, Any]](), 0
    while start < len(source):
        span = bracketed(source, start)
        value = literal(span[0].lstrip(", \n")) if span else None
        if not span or not isinstance(value, dict):  # A broken call costs only itself.
            return objects if source[start:].lstrip(", \n").startswith("{") else []
        objects.append(value)
        start = span[1]
    return objects


def as_calls(value: Any, tools: Tools) -> list[Call]:
    """The calls that a JSON value spells. Any key that a call wouldn't have makes it data."""
    if isinstance(value, list):
        calls = [as_calls(item, tools) if isinstance(item, dict) else [] for item in value]
        data = [item for item, some in zip(value, calls, strict=True) if not some]
        return [call for some in calls for call in some] if all(map(_failed_call, data)) else []
    if not isinstance(value, dict):
        return []
    rest = {k: v for k, v in value.items() if k not in IGNORED_KEYS}
    if len(rest) == 1:
        [(key, inner)] = rest.items()
        if key in WRAPPER_KEYS and not isinstance(inner, str):
            return as_calls(inner, tools)
        if key in tools and isinstance(inner, dict):
            return [Call(key, inner)]
    name = next((rest.pop(key) for key in NAME_KEYS if key in rest), None)
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name):
        return []
    name = known_name(name, tools)
    if len(rest) == 1 and (key := next(iter(rest))) in ARGUMENT_KEYS:
        arguments = as_arguments(rest[key])
        meant = name in tools or key == "arguments" or "_" in name
        return [Call(name, arguments)] if arguments is not None and meant else []
    return [Call(name, rest)] if name in tools and rest.keys() <= tools[name].keys() else []


def _failed_call(item: Any) -> bool:
    """Whether an item in a list of calls is a call with no name or with broken arguments."""
    if not isinstance(item, dict):
        return item is None
    return "arguments" in item or not any(
        isinstance(item.get(key), str) and item[key] for key in NAME_KEYS
    )


def known_name(name: str, tools: Tools) -> str:
    """`functions.read_file:0` and `read_file<|channel|>commentary` mean `read_file`."""
    short = re.sub(r"<\|.*|:\d+$", "", name.strip()).rsplit(".", 1)[-1]
    return short if short in tools and name not in tools else name


def read_json(text: str, start: int, tools: Tools) -> Found:
    span = bracketed(text, start)
    return (as_calls(literal(span[0]), tools), span[1]) if span else None


def read_python(name: str, text: str, start: int, tools: Tools) -> Found:
    """`name(path="a.py")`, from its opening bracket. It is read and never run."""
    if not (span := bracketed(text, start)):
        return None
    try:
        node = _python("f" + span[0])
        if not isinstance(node, ast.Call):
            return None
        values = [ast.literal_eval(value) for value in node.args]
        if len(values) == 1 and isinstance(values[0], dict):
            arguments = values[0]
        else:
            arguments = dict(zip(list(tools.get(name, ()))[: len(values)], values, strict=True))
        arguments |= {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
        return [Call(name, _plain(arguments))], span[1]
    except UNREADABLE:
        return None


def read_gemma(name: str, text: str, start: int, tools: Tools) -> Found:
    """`{path:<|"|>a.py<|"|>,line:3}`, from its opening brace."""
    source, depth = "", 0
    while depth < 50 and (token := GEMMA_TOKEN.match(text, start)):
        quoted = token["key"] or token["string"]
        source += token[0] if quoted is None else json.dumps(quoted)
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        start = token.end()
        if depth == 0:
            value = literal(source)
            return ([Call(name, value)], start) if isinstance(value, dict) else None
    return None


def xml_arguments(name: str, source: str, tools: Tools) -> list[Call]:
    """The call whose arguments a server passed on in the model's XML, if all of it can be read."""
    opening = XML_OPENING.match(source)
    found = read_named(name, source, opening.end() if opening else 0, tools)
    only_closing_tags_follow = found and re.fullmatch(r"(\s*</[^<>]+>)*", source[found[1] :])
    return found[0] if found and only_closing_tags_follow else []


def read_named(name: str, text: str, start: int, tools: Tools) -> Found:
    """What follows a tool's name: its arguments as one JSON object, or as XML elements."""
    if opening := re.compile(r"\s*(?:```(?:json)?\s*)?(?=\{)").match(text, start):
        span = bracketed(text, opening.end())
        value = literal(span[0]) if span else None
        return ([Call(name, value)], span[1]) if span and isinstance(value, dict) else None
    arguments = {}
    while element := XML_ARGUMENT.match(text, start) or XML_ELEMENT.match(text, start):
        key, value = element.groups()
        # XML has no types, so the schema says which values are more than text.
        structured = tools.get(name, {}).get(key, {}).get("type") not in ("string", None)
        typed = literal(value) if structured else None
        arguments[key], start = value if typed is None else typed, element.end()
    closed = re.compile(r"\s*</").match(text, start) or (arguments and not text[start:].strip())
    return ([Call(name, arguments)], start) if closed else None
