"""Lesson 18: code in a reply is an edit. It is applied exactly, or refused with a reason."""

import re
from textwrap import dedent, indent

from lessonkit.course.borrowed import placing, prompts, terminal
from lessonkit.course.borrowed.pieces import shown

from . import edits, files, model

RULE = (
    "To make a change, reply with the file's path, and below it a code block with only the new or "
    "changed definitions, each one whole. That is saved and tested for you, so explain nothing."
)


def asks_for_a_change(agent, task, otherwise):
    """Whether the model says that the task wants an edit. If it says neither word, `otherwise`."""
    asked = prompts.files_or_words(agent.messages, task)
    said = agent.chat(asked, max_tokens=40).text or agent.chat(asked).text  # It may think first.
    return prompts.says_files(said, otherwise)


def blocks_in(reply):
    """A pair of path and code for each block that has a path or defines something.

    The path is on the line above the block, or else in a comment on its first line, or else "".
    """
    found = []
    for above, _, code in placing.BLOCK.findall(reply):
        comment = code.partition("\n")[0] if code.startswith(("#", "//")) else ""
        path = placing.PATH.fullmatch(above) or placing.PATH.fullmatch(comment.lstrip("/"))
        if path or placing.names_in(code):
            found.append((path[1] if path else "", dedent(code)))
    return found


def choose(options, ask):
    """The only option, or the one whose number `ask(question)` returns. Otherwise None."""
    if len(options) < 2:
        return options[0] if options else None
    numbered = {str(number): each for number, each in enumerate(options, 1)}
    menu = "".join(f"{number}. {each}\n" for number, each in numbered.items())
    return numbered.get(ask(f"{menu}Which one do you mean? ").strip())


def put(text, start, end, code):
    """The text with `code` in place of lines[start:end], and indented as the first of them was."""
    lines = text.split("\n")
    margin = re.match(r"[ \t]*", lines[start])[0]
    lines[start:end] = indent(dedent(code).strip("\n"), margin).split("\n")
    return "\n".join(lines)


def has_seen(piece, said):
    """Whether each line of a piece is somewhere in `said`, the conversation before this reply."""
    return all(line.strip() in said for line in piece.text.splitlines())


def require_seen(piece, said):
    """A ValueError that shows the piece, unless the model has seen it. Else it would guess."""
    if not has_seen(piece, said):
        raise ValueError(f"You have not seen {piece.name}. Start from this:\n{shown(piece)}")


def replaced(path, text, code, said):
    """A file's text, in which each definition of `code` replaces the one of its name, or is added.

    It is a ValueError if the file has that name twice, or if the model has not seen the old one.
    """
    for new in placing.definitions_in(code, path, text):
        old = placing.namesakes(new.name, path, text)
        if len(old) > 1:
            raise ValueError(f"{new.name} is there {len(old)} times. {placing.USE_SWAPS}")
        if old:
            require_seen(old[0], said)
            text = put(text, old[0].start, old[0].end, new.text)
        else:
            text = placing.added(text, new)
    return text


def file_for(code, said):
    """The path for a block that came with none: of the file that defines its names, or None.

    Files in which the model has seen such a name come first. Of several, the user chooses.
    """
    pieces = placing.defined_already(code, files.paths())
    seen = [each for each in pieces if has_seen(each, said)]
    return choose(sorted({each.path for each in seen or pieces}), terminal.ask)


def changed(path, text, code, said):
    """A file's text after one block, which has pairs of old and new text, or whole definitions."""
    if swaps := placing.swaps_in(code):
        for old, new in swaps:
            text = edits.replace_once(text, *edits.fitted(text, old, new))
        return text
    return placing.with_imports(path, text, replaced(path, text, code, said), code)


def new_file(path, code, said):
    """The text for a file that isn't there. If its names are, the model has only guessed a path."""
    for piece in placing.defined_already(code, files.paths(), methods=False):
        require_seen(piece, said)
    return placing.with_imports(path, "", code, "")


def apply(agent, path, code, said):
    """Make a block's change, if it is allowed. A ValueError tells the model why it was not made."""
    if not (path := path or file_for(code, said)):
        raise ValueError("Put the file's path on the line above the code block.")
    placing.require_whole(code)
    before = placing.text_in(path, files.may_open)
    after = changed(path, before, code, said) if before else new_file(path, code, said)
    if after != before:
        diff = placing.checked_diff(path, before, after)
        if refusal := agent.refusal(model.Call("edit_file", {"path": path}), diff):
            raise ValueError(refusal)
        edits.save(path, placing.as_saved(path, before, after))


RULES = [RULE]  # for the system message
