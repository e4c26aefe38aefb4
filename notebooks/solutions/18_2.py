import re
from textwrap import dedent, indent


def put(text, start, end, code):
    lines = text.split("\n")
    margin = re.match(r"[ \t]*", lines[start])[0]
    lines[start:end] = indent(dedent(code).strip("\n"), margin).split("\n")
    return "\n".join(lines)
