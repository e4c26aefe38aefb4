"""What happens before and after each call: who is asked, and what the model is told."""

from collections.abc import Iterator
from contextlib import suppress

from lessonkit.agent.run import ToolUse
from lessonkit.confine import Level
from lessonkit.errors import LessonkitError, ToolError
from lessonkit.jobs.chat.events import RIGHTS, Approval, Event, Note
from lessonkit.jobs.chat.intent import has_a_question_mark, model_says_edit
from lessonkit.jobs.chat.rules import CHANGES_GIT, rule_for
from lessonkit.jobs.chat.state import EDITING
from lessonkit.jobs.chat.turn import Turn
from lessonkit.tools.commands import check_command
from lessonkit.wording import some

ONLY_ASKED = "Refused: this is only a question, so nothing may be changed or run."
NEVER_APPROVED = "Error: this change was never approved."
LONGEST_DIFF = 6000  # Characters. Of a command that changed more, only the files are named.


def before_call(turn: Turn, use: ToolUse) -> Iterator[Event]:
    """Ask about a call that may change something. A file tool only proposes, so it needn't."""
    chat = turn.chat
    changes = any(tool.name == use.name and tool.changes for tool in turn.agent.tools)
    command = use.arguments.get("command") if use.name == "run_command" else None
    if use.name in EDITING and turn.is_change is None:
        is_plain = not has_a_question_mark(turn.run)
        turn.is_change = is_plain or model_says_edit(turn.agent, turn.run, otherwise=True)
    if chat.looking.prepare(command):
        use.approved = True
    elif turn.is_change is False and (changes or use.name in EDITING):
        use.approved = False
    elif changes:
        approval = Approval("call", "Allow this call? It may change something.", str(use))
        if isinstance(command, str):
            try:
                check_command(command)
            except ToolError:  # The tool refuses it too, so there is nothing to ask.
                use.approved = True
                return
            approval = _about_command(command, chat.runners.confinement.level)
        use.approved = yield from turn.ask(approval)
        was_read = approval.kind == "command" and use.approved and not approval.unread
        chat.runners.command_was_read = was_read
    if use.approved:
        yield Note(f"Running {use.name}", "waiting")


def _about_command(command: str, level: Level) -> Approval:
    size = f" of {lines} lines" if (lines := command.count("\n") + 1) > 1 else ""
    approval = Approval("command", f"Run this command{size}? {RIGHTS}", command)
    approval.must_be_read = level == Level.GUARD
    if level == Level.SYSTEM:
        approval.only_once = bool(CHANGES_GIT.search(command))  # Confined, it would fail.
        approval.rule = "" if approval.only_once else rule_for(command)
    return approval


def after_call(turn: Turn, use: ToolUse) -> Iterator[Event]:
    """The call with its result, and what it changed. An edit waits for `write_edits`."""
    chat = turn.chat
    if use.name == "write_file" and use.ok:
        try:  # It would replace lines that the model hasn't seen.
            chat.changes.require_seen(chat.sandbox.relative(use.arguments["path"]))
        except ToolError as error:
            chat.proposals.patches.pop()
            use.result, use.ok = f"Error: {error}", False
    if use.name in EDITING and use.ok:
        chat.proposals.uses.append(use)
        return
    if use.name == "read_file" and use.ok:
        chat.changes.saw(str(use.arguments.get("path")))
    if use.approved is False:
        use.result = ONLY_ASKED if turn.is_change is False else turn.asked.refusal
    yield use
    if use.approved and not chat.looking.prepared:
        if files := chat.changes.last_recorded.changed_files():
            yield Note(f"That changed {some(files)}.")
        if 0 < len(diff := chat.changes.last_recorded.patch().diff()) <= LONGEST_DIFF:
            yield Note(diff, "diff")


def needs_the_edits(turn: Turn, use: ToolUse) -> bool:
    """Whether this call may depend on the edits before it, so that they must be written first."""
    with suppress(KeyError, ToolError):
        if use.name == "read_file":
            path = turn.chat.sandbox.relative(use.arguments["path"])
            return path in turn.chat.proposals.so_far().files
    return use.name not in EDITING


def write_edits(turn: Turn) -> Iterator[Event]:
    """Ask once about all the edits that wait, and tell the model the truth about each."""
    proposals = turn.chat.proposals
    uses, patch, failure = proposals.uses, proposals.so_far(), NEVER_APPROVED
    try:
        if not patch:
            failure = "Error: together these edits change nothing, so nothing was written."
        elif not (yield from turn.write(patch)):
            failure = turn.asked.refusal
            for use in uses:
                use.approved = False
    except (ToolError, LessonkitError) as error:
        failure = f"Error: {error}"
    finally:  # Ctrl-C may come before the files are written, or after.
        if turn.chat.changes.last_applied is patch:
            turn.run.warnings += proposals.succeed()
        else:
            proposals.fail(failure)
    yield from uses
