"""The one table of languages. To add a language, install its grammar and add a row.

`outline` is a tree-sitter query, which is tried on each statement. The first pattern that fits
gives the kind of piece: @function, @class, @type, @constant or @import. @name is what it defines,
@owner the type that it belongs to, and @members a node whose children are pieces too.
"""

import posixpath
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Language:
    name: str
    fence: str  # its name after the three backticks of a code block
    suffixes: tuple[str, ...]
    comment: str = "//"
    grammar: str = ""  # a module and its function. Python has none: `ast` parses it.
    outline: str = ""
    imports: tuple[str, ...] = ()  # the kinds of node that import
    decorators: tuple[str, ...] = ()  # nodes that belong to the definition below them
    wrappers: tuple[str, ...] = ()  # nodes that stand for their last child, as `export` does
    holder: str = ""  # what a method must be inside, to parse
    tests: str = ""  # a pattern for the paths of its test files
    frames: tuple[
        str, ...
    ] = ()  # patterns for one frame of a stack trace: `path`, `line` and `name`
    innermost_first: bool = True  # whether a trace starts at the failure


PYTHON = Language(
    "Python",
    "python",
    (".py", ".pyi", ".pyw"),
    comment="#",
    tests=r"/(test_[^/]*|tests|conftest)\.py$",
    frames=(
        r'File "(?P<path>[^"\n]+)", line (?P<line>\d{1,9})(?:, in (?P<name>\w+))?',
        r"(?<!\S)(?P<path>\S+\.py)(?::(?P<line>\d{1,9}))?,? in (?P<name>[\w.]+)",  # IPython
    ),
    innermost_first=False,
)


def _declared(pattern: str) -> str:
    """A query for a variable that is declared with `const`, `let` or `var`."""
    variable = f"(variable_declarator {pattern})"
    return f"[(lexical_declaration {variable}) (variable_declaration {variable})]"


_FUNCTION = "[(arrow_function) (function_expression) (generator_function)]"
_CALL = "(call_expression function: (_) @_call)"
_SCRIPT = f"""
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(function_expression name: (_)? @name) @function
(method_definition name: (_) @name) @function
(class_declaration name: (_) @name body: (_) @members) @class
(class name: (_)? @name body: (_) @members) @class
{_declared(f"value: [{_CALL} (member_expression object: {_CALL})] (#eq? @_call require)")} @import
{_declared(f"name: (identifier) @name value: {_FUNCTION}")} @function
{_declared("name: (identifier) @name value: (class body: (_) @members)")} @class
{_declared("name: (identifier) @name")} @constant
(assignment_expression left: (member_expression
   object: [(identifier) @owner (member_expression object: (_) @owner)] property: (_) @name)
   right: {_FUNCTION}) @function
(assignment_expression right: (class name: (_) @name body: (_) @members)) @class
(assignment_expression right: (object [(method_definition) (pair value: {_FUNCTION})]) @members)
(pair key: (_) @name value: {_FUNCTION}) @function
(call_expression function: (parenthesized_expression (_ body: (statement_block) @members)))
"""
JAVASCRIPT = Language(
    "JavaScript",
    "javascript",
    (".js", ".jsx", ".mjs", ".cjs"),
    grammar="tree_sitter_javascript.language",
    outline=f"""{_SCRIPT}
        (field_definition property: (_) @name value: {_FUNCTION}) @function
        (field_definition property: (_) @name) @constant""",
    imports=("import_statement",),
    decorators=("decorator",),
    wrappers=("export_statement", "expression_statement", "ambient_declaration"),
    holder="class _ {",
    tests=r"[-_.](test|spec)\.\w+$|/(test|spec)\.\w+$",
    frames=(
        r"\bat (?:async |new )?(?:(?P<name>[\w$.<>]+)(?: \[as \w+\])? \()?"
        r"(?P<path>[^\s()]+\.[cm]?[jt]sx?):(?P<line>\d{1,9})",
    ),
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    name="TypeScript",
    fence="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    grammar="tree_sitter_typescript.language_typescript",
    outline=f"""{_SCRIPT}
        (public_field_definition name: (_) @name value: {_FUNCTION}) @function
        (public_field_definition name: (_) @name) @constant
        (abstract_class_declaration name: (_) @name body: (_) @members) @class
        (abstract_method_signature name: (_) @name) @function
        (function_signature name: (_) @name) @type
        (interface_declaration name: (_) @name) @type
        (type_alias_declaration name: (_) @name) @type
        (enum_declaration name: (_) @name) @type
        (internal_module body: (_) @members)
        (module body: (_) @members)""",
)
TSX = replace(
    TYPESCRIPT, fence="tsx", suffixes=(".tsx",), grammar="tree_sitter_typescript.language_tsx"
)

GO = Language(
    "Go",
    "go",
    (".go",),
    grammar="tree_sitter_go.language",
    outline="""
        (function_declaration name: (_) @name) @function
        (method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @name) @function
        (type_declaration (_ name: (_) @name)) @type
        (const_declaration (const_spec (identifier) @name)) @constant
        (var_declaration [(var_spec (identifier) @name) (_ (var_spec (identifier) @name))])
            @constant""",
    imports=("import_declaration",),
    tests=r"_test\.go$",
    frames=(
        r"(?m)^(?:\S{0,300}\.(?P<name>\w+)(?:\[\.\.\.\])?\(.*\)\n)?"
        r"[ \t]+(?P<path>\S+\.go):(?P<line>\d{1,9})",
    ),
)

RUST = Language(
    "Rust",
    "rust",
    (".rs",),
    grammar="tree_sitter_rust.language",
    outline="""
        (function_item name: (_) @name) @function
        (function_signature_item name: (_) @name) @function
        (macro_definition name: (_) @name) @function
        (impl_item type: (_) @name body: (_) @members) @class
        (trait_item name: (_) @name body: (_) @members) @class
        (struct_item name: (_) @name) @type
        (enum_item name: (_) @name) @type
        (union_item name: (_) @name) @type
        (type_item name: (_) @name) @type
        (const_item name: (_) @name) @constant
        (static_item name: (_) @name) @constant
        (mod_item body: (_) @members)""",
    imports=("use_declaration", "extern_crate_declaration"),
    decorators=("attribute_item",),
    tests=r"/tests?\.rs$",
    frames=(r"(?:::(?P<name>\w+)\n\s+|panicked )at (?P<path>\S+\.rs):(?P<line>\d{1,9})",),
)

JAVA = Language(
    "Java",
    "java",
    (".java",),
    grammar="tree_sitter_java.language",
    outline="""
        (method_declaration name: (_) @name) @function
        (constructor_declaration name: (_) @name) @function
        (compact_constructor_declaration name: (_) @name) @function
        (class_declaration name: (_) @name body: (_) @members) @class
        (interface_declaration name: (_) @name body: (_) @members) @class
        (record_declaration name: (_) @name body: (_) @members) @class
        (enum_declaration name: (_) @name body: (_) @members) @class
        (enum_body_declarations) @members
        (enum_constant name: (_) @name) @constant
        (annotation_type_declaration name: (_) @name) @type
        (field_declaration declarator: (_ name: (_) @name)) @constant
        (constant_declaration declarator: (_ name: (_) @name)) @constant""",
    imports=("import_declaration",),
    holder="class _ {",
    tests=r"/src/test/|(Tests?|TestCase)\.java$",
    frames=(
        r"\bat [\w$./@<>-]+\.(?P<name>[\w$<>]+)\((?P<path>[\w$]+\.java):(?P<line>\d{1,9})\)",
        r"\bat (?:[\w/]+\.)*(?P<path>\w+)(?:\$[\w$]+)?\.(?P<name>\w+)\(Unknown Source\)(?P<line>)",
    ),
)

LANGUAGES = (PYTHON, JAVASCRIPT, TYPESCRIPT, TSX, GO, RUST, JAVA)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(suffix_of(path))


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()  # A Path would take ten times as long.
