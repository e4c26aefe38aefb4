"""Tools that change files, and leave alone every byte that they weren't asked to change."""

from collections.abc import Callable
from contextlib import suppress

from lessonkit.errors import ToolError
from lessonkit.paths import write_whole
from lessonkit.project.sandbox import Sandbox
from lessonkit.project.saving import saved_like
from lessonkit.project.syntax import parse, syntax_fault
from lessonkit.tools.matching import replace_lines, replace_once
from lessonkit.tools.tool import Tool, tool


def edit_tools(sandbox: Sandbox, save: Callable[[str, bytes], None] | None = None) -> list[Tool]:
    """`write_file` and `edit_file`. `save(path, data)` takes over the writing, and may refuse."""

    @tool(changes=True)
    def write_file(path: str, content: str) -> str:
        """Create a file, or replace all of one."""
        name, file = sandbox.relative(path), sandbox.resolve(path)
        old_text = sandbox.shown(name) if file.exists() else ""
        old = file.read_bytes() if file.exists() else b""
        content = content.removeprefix("\ufeff")
        # A file that we couldn't parse before may be for a newer Python than ours.
        if name.lower().endswith(".py") and parse(old_text) and (fault := syntax_fault(content)):
            raise ToolError(f"{name} was not changed, because it would not parse: {fault}.")
        data = saved_like(old, content, name)
        if file.exists() and data == old:
            raise ToolError(f"That leaves {name} as it was. Change something.")
        if save:
            save(name, data)
        else:
            write_whole(file, data)
        sandbox.named.add(name)  # The model knows what is in it, even if git ignores it.
        return f"Wrote {name}."

    @tool(changes=True)
    def edit_file(path: str, old: str, new: str) -> str:
        """Replace `old`, which must occur exactly once in the file, with `new`."""
        text, old, new = sandbox.shown(path), old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        edited = replace_once(text, old, new)
        if path.lower().endswith(".py") and syntax_fault(edited):
            with suppress(ToolError):  # Both may have been written without their indentation.
                edited = replace_lines(text, old, new)
        return str(write_file(path, edited))

    return [write_file, edit_file]
