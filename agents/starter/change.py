"""Lesson 18: code in a reply is an edit. It is applied exactly, or refused with a reason."""

from lessonkit.course.borrowed import placing, prompts, terminal
from lessonkit.course.borrowed.pieces import shown

from . import edits, files, model


def asks_for_a_change(agent, task, otherwise):
    """Whether the model says that the task wants an edit. If it says neither word, `otherwise`."""
    # TODO: prompts.files_or_words(agent.messages, task) gives the messages that ask it. Send them
    # with agent.chat(messages, max_tokens=40). If the reply's text is empty, the model was still
    # thinking, so ask again with no limit. Read the text with prompts.says_files(text, otherwise).
    return True


def blocks_in(reply):
    """A pair of path and code for each block that has a path or defines something.

    The path is on the line above the block, or else in a comment on its first line, or else "".
    """
    # TODO: placing.BLOCK.findall(reply) gives the line above each block, its fence and its code.
    # placing.PATH.fullmatch(line) is None, or has the path as its group 1. Try the code's first
    # line only if it starts with "#" or "//", and strip the "//". placing.names_in(code) is empty
    # if a block defines nothing. A block may be indented, so return textwrap.dedent(code).
    return []


def choose(options, ask):
    """The only option, or the one whose number `ask(question)` returns. Otherwise None."""
    return options[0]  # TODO: exercise 18.3


def put(text, start, end, code):
    """The text with `code` in place of lines[start:end], and indented as the first of them was."""
    return text  # TODO: exercise 18.2


def has_seen(piece, said):
    """Whether each line of a piece is somewhere in `said`, the conversation before this reply."""
    # TODO: look for each line of piece.text, without the spaces round it.
    return True


def require_seen(piece, said):
    """A ValueError that shows the piece, unless the model has seen it. Else it would guess."""
    # TODO: use has_seen. shown(piece) gives the piece under its path, for the message.


def replaced(path, text, code, said):
    """A file's text, in which each definition of `code` replaces the one of its name, or is added.

    It is a ValueError if the file has that name twice, or if the model has not seen the old one.
    """
    # TODO: this is the lesson's put_in. Go through placing.definitions_in(code, path, text). For
    # each new one, placing.namesakes(new.name, path, text) lists the old ones. With one, call
    # require_seen(old, said), and `put` new.text at old.start and old.end. With none, use
    # placing.added(text, new). With more, raise a ValueError that ends in placing.USE_SWAPS.
    return text


def file_for(code, said):
    """The path for a block that came with none: of the file that defines its names, or None.

    Files in which the model has seen such a name come first. Of several, the user chooses.
    """
    # TODO: take the paths of placing.defined_already(code, files.paths()), or of those pieces that
    # the model has seen, if there are any. Pass them to choose, sorted and each only once, with
    # terminal.ask.
    return None


def changed(path, text, code, said):
    """A file's text after one block, which has pairs of old and new text, or whole definitions."""
    # TODO: placing.swaps_in(code) lists pairs of old and new text, as lesson 13 had. If there are
    # any, make each edit with edits.fitted and edits.replace_once. Otherwise return
    # placing.with_imports(path, text, new_text, code), where the new text comes from `replaced`.
    return text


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


RULES = []  # TODO: when the rest is written, put the lesson's RULE here, for the system message.
