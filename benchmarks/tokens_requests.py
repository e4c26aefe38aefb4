"""The requests of tokens.py, on a real package, and the edits that every agent makes for them."""

from dataclasses import dataclass
from typing import NamedTuple

RELEASE = "sqlparse==0.5.3"


class Lines(NamedTuple):
    path: str
    first: int
    last: int
    found_by: str = ""  # a text to search for, if the message doesn't give the place


class Edit(NamedTuple):
    path: str
    old: str  # the fewest whole lines that fit one place, or nothing for a new file
    new: str


@dataclass
class Request:
    name: str
    message: str
    needed: list[Lines]  # what a model has to see before it can write the edits
    edits: list[Edit]  # The test is a new file, so that no agent pays to read an old one.
    answer: str
    crash: str = ""  # Python whose traceback is pasted under the message


def insert_before(path: str, line: str, text: str) -> Edit:
    return Edit(path, line, text + line)


OTHERS, TOKENS = "sqlparse/filters/others.py", "sqlparse/filters/tokens.py"
FILTERS, FORMATTER = "sqlparse/filters/__init__.py", "sqlparse/formatter.py"
CLI, DOCS = "sqlparse/cli.py", "docs/source/api.rst"

TRACEBACK = Request(
    "traceback",
    "Formatting `select f( as )` with strip_whitespace=True crashes. Fix it and add a test.",
    crash="import sqlparse; sqlparse.format('select f( as )', strip_whitespace=True)",
    needed=[Lines(OTHERS, 112, 121)],
    edits=[
        Edit(
            OTHERS,
            "        while tlist.tokens[1].is_whitespace:\n",
            "        if len(tlist.tokens) < 2:\n"
            "            return self._stripws_default(tlist)\n"
            "        while tlist.tokens[1].is_whitespace:\n",
        ),
        Edit(
            "tests/test_parenthesis.py",
            "",
            "import sqlparse\n\n\n"
            "def test_keyword_alone_in_parenthesis():\n"
            "    sql = 'select f( as )'\n"
            "    assert sqlparse.format(sql, strip_whitespace=True) == sql\n",
        ),
    ],
    answer="It no longer crashes, and a new test covers it.",
)

FLAG = Request(
    "flag",
    "Add a --strip-whitespace flag to the sqlformat command, like --strip-comments. "
    "format() already has the option. Add a test too.",
    needed=[Lines(CLI, 81, 86, "strip-comments")],
    edits=[
        insert_before(
            CLI,
            "        '--strip-comments',\n",
            "        '--strip-whitespace',\n"
            "        action='store_true',\n"
            "        help='remove extra whitespace')\n\n"
            "    group.add_argument(\n",
        ),
        Edit(
            "tests/test_cli_whitespace.py",
            "",
            "from sqlparse.cli import main\n\n\n"
            "def test_strip_whitespace(tmp_path, capsys):\n"
            "    path = tmp_path / 'a.sql'\n"
            "    path.write_text('select   1')\n"
            "    main([str(path), '--strip-whitespace'])\n"
            "    assert capsys.readouterr().out == 'select 1'\n",
        ),
    ],
    answer="Added --strip-whitespace, with a test.",
)

FEATURE = Request(
    "feature",
    "Add a mask_numbers option to sqlparse.format that replaces every number with ?, so we can "
    "log queries. Make it a filter like TruncateStringFilter, document it, and add a test.",
    needed=[
        Lines(TOKENS, 39, 59, "TruncateStringFilter"),
        Lines(FILTERS, 19, 19, "TruncateStringFilter"),
        Lines(FILTERS, 37, 37, "TruncateStringFilter"),
        Lines(FORMATTER, 153, 155, "TruncateStringFilter"),
        Lines(DOCS, 38, 39, "``truncate_strings``"),
    ],
    edits=[
        insert_before(
            TOKENS,
            "class TruncateStringFilter:\n",
            "class MaskNumbersFilter:\n"
            "    def process(self, stream):\n"
            "        for ttype, value in stream:\n"
            "            yield ttype, '?' if ttype in T.Number else value\n\n\n",
        ),
        insert_before(
            FILTERS,
            "from sqlparse.filters.tokens import TruncateStringFilter\n",
            "from sqlparse.filters.tokens import MaskNumbersFilter\n",
        ),
        insert_before(FILTERS, "    'TruncateStringFilter',\n", "    'MaskNumbersFilter',\n"),
        insert_before(
            FORMATTER,
            "    if options.get('truncate_strings'):\n",
            "    if options.get('mask_numbers'):\n"
            "        stack.preprocess.append(filters.MaskNumbersFilter())\n\n",
        ),
        insert_before(
            DOCS,
            "``truncate_strings``\n",
            "``mask_numbers``\n  If ``True`` every number is replaced with ``?``.\n\n",
        ),
        Edit(
            "tests/test_mask_numbers.py",
            "",
            "import sqlparse\n\n\n"
            "def test_mask_numbers():\n"
            "    masked = sqlparse.format('select a1, 2, 3.5', mask_numbers=True)\n"
            "    assert masked == 'select a1, ?, ?'\n",
        ),
    ],
    answer="Added mask_numbers, with docs and a test.",
)

REQUESTS = [TRACEBACK, FLAG, FEATURE]
