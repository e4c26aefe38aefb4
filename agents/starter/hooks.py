"""Lesson 15: code that runs round every tool call, whether or not the model thinks of it."""

WRITERS = ("edit_file", "write_file")
PROTECTED = ("*.lock", "*-lock.json")  # A program writes these. Add your project's own.


def before(call):
    """An error in place of a call that would write to a PROTECTED file, and otherwise None."""
    # TODO: look only at the WRITERS. Path(path).match(pattern) compares a path with a pattern.
    # Start the refusal with "Error".
    return None


def after(call, result):
    """The result, with the SyntaxError added if the call has left a Python file broken."""
    return result  # TODO: ast.parse finds one without running anything. Say "SyntaxError".
