"""Three tools that read code by its structure: an outline, a definition and its callers."""

from difflib import get_close_matches

from lessonkit.codemap.map import CodeMap
from lessonkit.codemap.pieces import Piece
from lessonkit.codemap.splitting import split
from lessonkit.errors import ToolError
from lessonkit.project.masking import masked
from lessonkit.tools.files import PAGE, first_rows
from lessonkit.tools.tool import Tool, tool


def structure_tools(code: CodeMap, page: int = PAGE) -> list[Tool]:
    """The tools for one project. No result is longer than `page` characters."""

    def outline_file(path: str) -> str:
        """List the classes, functions or headings of a file, with their lines."""
        name = code.sandbox.relative(path)
        parts = split(name, masked(code.sandbox.read(path), name))
        rows = [f"{p.start}-{p.end} {p.title}" for p in parts if p.title]
        return first_rows(rows, page, "Use search_code.") or "It has none. Use read_file."

    def read_definition(name: str) -> str:
        """Show the code of a function, class or constant, given its name."""
        rows = []
        for piece in map(code.shown, _defining(name, code)):
            rows += [piece.citation, *piece.lines]
            if piece.kind in ("class", "type"):
                members = (
                    p.names[0]
                    for p in code.pieces(piece.path)
                    if p.names and p.owner in piece.names
                )
                rows += [f"[Its members: {', '.join(members) or 'none'}.]"]
        return first_rows(
            rows, page, "Use read_file with a start_line, or a name like Class.method."
        )

    def find_callers(name: str) -> str:
        """List the functions that call or use a name."""
        code.update()
        rows = (
            f"{p.path}:{line}: {code.shown(p.part(line, line)).text.strip()[:300]}  [in {p.name}]"
            for p, line in code.callers(_plain(name))
        )
        return first_rows(rows, page, "Use search_code.") or f"No code uses {name}."

    return [
        tool(outline_file),
        tool(read_definition).with_example("What does load_user do?", name="load_user"),
        tool(find_callers).with_example("Who calls send?", name="send"),
    ]


def _plain(name: str) -> str:
    return name.strip().strip("`").partition("(")[0].rpartition(" ")[2].replace("::", ".")


def _defining(name: str, code: CodeMap) -> list[Piece]:
    code.update()
    if found := code.definitions(_plain(name)):
        return found
    alike = [p.title for p in code.matching(name, ["code"], 50) if p.names]
    close = get_close_matches(_plain(name), alike, n=2, cutoff=0.5)
    advice = f"Did you mean {' or '.join(close)}?" if close else "Use search_code."
    raise ToolError(f"No file defines {name}. {advice}")
