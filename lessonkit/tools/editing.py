"""Tools that change files, and leave alone every byte that they weren't asked to change."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from pydantic import SkipValidation

from lessonkit.errors import ToolError
from lessonkit.patching.matching import replace_lines, replace_once
from lessonkit.patching.patch import Patch
from lessonkit.paths import overwrite
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.syntax import syntax_fault
from lessonkit.tools.tool import Tool, tool


def edit_tools(
    sandbox: Sandbox,
    save: Callable[[Patch], object] | None = None,
    unwritten: Callable[[], Patch] = Patch,
) -> list[Tool]:
    """`write_file` and `edit_file`. `save(patch)` takes over the writing, and may refuse.

    If `save` puts the writing off, `unwritten()` is the patch that the next edit adds to.
    """

    @tool(changes=True)
    def write_file(path: str, content: Annotated[str, SkipValidation]) -> str:
        """Create a file, or replace all of one."""
        patch = unwritten().with_text(sandbox, path, _text(path, content))
        name = sandbox.relative(path)
        if save:
            save(patch)
        else:
            overwrite(sandbox.root / name, patch.files[name][1] or b"")
        sandbox.named.add(name)  # The model knows what is in it, even if git ignores it.
        return f"Wrote {name}."

    @tool(changes=True)
    def edit_file(path: str, old: str, new: str, replace_all: bool = False) -> str:
        """Replace `old` with `new`. It must occur exactly once, unless `replace_all` is true."""
        is_edited = sandbox.relative(path) in unwritten().files
        text = unwritten().text(sandbox, path) if is_edited else sandbox.editable(path)
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        if replace_all and old and text.count(old) > 1:
            return f"{write_file(path, text.replace(old, new))} Replaced {text.count(old)} matches."
        edited = replace_once(text, old, new)
        if syntax_fault(edited, path):
            with suppress(ToolError):  # Both may have been written without their indentation.
                edited = replace_lines(text, old, new)
        return str(write_file(path, edited))

    return [write_file, edit_file]


def _text(path: str, content: object) -> str:
    """Models often give a JSON file's content as an object, and not as its text."""
    if isinstance(content, dict | list) and path.lower().endswith((".json", ".jsonc", ".ipynb")):
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    if not isinstance(content, str | int | float):
        raise ToolError("content: Input should be a valid string. Call write_file(path, content).")
    return content if isinstance(content, str) else json.dumps(content)
