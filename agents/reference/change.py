"""Lesson 18: code finds the place and puts the change in. The model writes only the code."""

import difflib
import re
import sys
from textwrap import dedent, indent

from . import calls, decorators, edits, files, guard, hooks, model, splicing
from .pieces import pieces_of
from .terminal import note

RULE = "You edit code. Reply with one code block and nothing else. Change only what is asked for."
TRIES = 2
ENABLED = True


class NotDone(Exception):
    """Why a step was not carried out, in words for the user."""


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


def ask_user(question):
    note(question, end="")
    return sys.stdin.readline()


def reply_to(messages):
    """The model's reply. At the first try it is stopped after its code, before it explains it."""
    options = {"stop": ["```\n\n"]} if len(messages) == 2 else {}
    return calls.without_thinking(model.request(messages, **options).text)


def changed(text, place, step, reply):
    """A file's text with a reply's code in its place. An error tells the model what is wrong."""
    code = splicing.code_in(reply)
    own, others = splicing.sorted_out(place, step, code, text)
    after = put(text, place.start, place.end, own) if place.name else text
    after = splicing.with_definitions(after, place, step, others)
    if after.split() == text.split():
        raise ValueError(
            f"That changes nothing. {'Use a new name.' if step.adds else 'Change it.'}"
        )
    if lost := decorators.dropped(place.path, text, after):
        raise ValueError(f"That drops {lost}. Write it again, with every decorator.")
    return splicing.with_imports(after, place, step, code)


def rewritten(text, place, step, done):
    """A file's text, after the model has rewritten one place. It has TRIES tries."""
    request = splicing.request_for(place, step, done)
    messages = [{"role": "system", "content": RULE}, model.user(request)]
    for _ in range(TRIES):
        reply = reply_to(messages)
        try:
            return changed(text, place, step, reply)
        except (ValueError, SyntaxError) as error:
            note(f"! {(why := f'{type(error).__name__}: {error}')}")
            messages += [model.Reply(reply).message, model.user(why)]
    raise NotDone(f"The model's code was of no use. {why}")


def save(path, before, after, yes):
    """Show a change, and write it if it is allowed. Returns its diff."""
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), path, path, lineterm="")
    note(diff := "\n".join(lines) + "\n", end="")
    if re.search("^[+].*\ufffd", diff, re.MULTILINE):
        raise NotDone("That would lose a character, because the file is not in UTF-8.")
    call = model.Call("edit_file", {"path": path})
    if refusal := hooks.before(call):
        raise NotDone(refusal)
    if not (yes or guard.approved(call)):
        raise NotDone("You did not approve it.")
    if text_of(path) != before:
        raise NotDone("The file was changed in the meantime.")
    try:
        edits.save(path, splicing.as_saved(edits.read(path), before, after))
    except OSError as error:
        raise NotDone(error) from error
    return diff


def text_of(path):
    return files.text_of(path) if path in files.paths() else ""


def carry_out(step, done, yes):
    """Take one step, and return its diff. `done` has the diffs of the steps before it."""
    if not (place := choose(step.options, ask_user)):
        raise NotDone("There is more than one. Name its file or its class.")
    if not files.may_open(place.path) or "\0" in edits.read(place.path):
        raise NotDone("That is not a text file of the project.")
    text = text_of(place.path)
    if place.name:  # An earlier step may have moved it.
        found = [each for each in pieces_of(place.path, text) if each.name == place.name]
        if len(found) != 1:  # A property and its setter have one name.
            raise NotDone(f"It is defined {len(found)} times there, so change it yourself.")
        place = found[0]
    if not step.adds and len(splicing.shown(place)) > 4 * model.REPLY_TOKENS:
        raise NotDone("It is too long for the model to write again in one reply.")
    return save(place.path, text, rewritten(text, place, step, done), yes)
