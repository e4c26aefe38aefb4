"""Count the finished agent's lines of code, and how many of them the learner writes."""

import ast
from difflib import SequenceMatcher
from pathlib import Path

AGENTS = Path(__file__).resolve().parent.parent / "agents"


def lines_of_code(file: Path) -> list[str]:
    """A file's lines, without blank lines, comments and docstrings. Imports count."""
    text = file.read_text("utf-8")
    statements = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Expr)]
    docstrings = [node for node in statements if isinstance(node.value, ast.Constant)]
    skipped = {n for node in docstrings for n in range(node.lineno, (node.end_lineno or 0) + 1)}
    lines = [line for n, line in enumerate(text.splitlines(), 1) if n not in skipped]
    return [line.partition("  # ")[0] for line in lines if line.strip()[:1] not in ("", "#")]


def counts() -> dict[str, tuple[int, int]]:
    """For each file: its lines that the starter lacks, and all its lines."""
    found = {}
    for starter in sorted((AGENTS / "starter").glob("*.py")):
        reference = AGENTS / "reference" / starter.name
        given, whole = map(lines_of_code, (starter, reference if reference.exists() else starter))
        same = SequenceMatcher(None, given, whole, autojunk=False).get_matching_blocks()
        found[starter.name] = len(whole) - sum(block.size for block in same), len(whole)
    return found


if __name__ == "__main__":
    for name, (own, whole) in (rows := counts()).items():
        print(f"{name:15}{own:4} of {whole:4}")
    own, whole = map(sum, zip(*rows.values(), strict=True))
    print(f"The learner writes {own} of {whole} lines ({own / whole:.0%}).")
