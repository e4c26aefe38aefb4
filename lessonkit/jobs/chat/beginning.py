"""What a turn starts with: what has happened since the last one, and the evidence."""

import re
from collections.abc import Iterator

from lessonkit.actions.answer import prepare, still_has
from lessonkit.actions.showing import as_blocks, best_matches, files_in, named_in, other_members
from lessonkit.agent.run import Source
from lessonkit.codemap.clues import code_names
from lessonkit.codemap.evidence import evidence, follows_on
from lessonkit.codemap.pieces import Piece, whole_file
from lessonkit.jobs.chat import failing_tests, uncommitted
from lessonkit.jobs.chat.events import Event
from lessonkit.jobs.chat.intent import has_a_question_mark
from lessonkit.jobs.chat.turn import Turn
from lessonkit.model.reply import estimate
from lessonkit.project.secrets import has_secret_name
from lessonkit.wording import some

FEW_WORDS = 15  # A longer message has words enough to find its own code by.
# Git's own terms, which programmers use in every language.
GIT_TERM = re.compile(r"\b(git|diff|(un)?commit(ted)?|(un)?staged)\b", re.ASCII | re.IGNORECASE)


def begin(turn: Turn) -> Iterator[Event]:
    """Give the turn's run its `preface` and its `sources`."""
    chat, run, code = turn.chat, turn.run, turn.chat.codemap
    named, is_a_follow_up = named_in(run.task, code), follows_on(run.task[-2000:], code)
    seems_a_question = has_a_question_mark(run) if turn.is_change is None else not turn.is_change
    if chat.added:
        _show_added_files(turn)
    elif suspects := (yield from failing_tests.suspects(turn, named, seems_a_question)):
        _show(turn, suspects, all_at_once=True)
    elif diff := _diff_that_is_meant(turn):
        _show(turn, named if len(diff) < chat.model.page // 2 else [], all_at_once=True)
        run.sources += uncommitted.sources_in(diff)
        turn.is_a_review = True
        if not chat.conversation.holds(diff):
            run.preface += f"What I have not committed:\n{diff}\n\n"
    elif turn.is_change is False or (seems_a_question and not named):
        _show_passages(turn)
    else:
        earlier = chat.subjects if is_a_follow_up and len(run.task.split()) <= FEW_WORDS else []
        meant = earlier or [*named, *best_matches(run.task, code, named)]
        _show(turn, meant, all_at_once=seems_a_question)
        turn.later_is_a_guess = not (earlier or named or code_names(run.task))
        if seems_a_question and (users := evidence(run.task, code).summary):
            run.preface += f"{users}\n\n"
    if not (run.sources or run.history) and (tools := turn.agent.offer_tools(run)):
        run.preface += f"{tools}\n\n"
    if not _names_code(turn):
        run.preface = _line_about_git(turn) + run.preface
    run.preface = "".join(f"{text}\n\n" for text in chat.to_tell) + run.preface
    chat.subjects = named or (chat.subjects if is_a_follow_up else [])
    chat.topic = chat.topic if is_a_follow_up else run.task


def _names_code(turn: Turn) -> bool:
    """Whether the message has a path, or a name that is written as code and that is defined."""
    task, code = turn.run.task, turn.chat.codemap
    return bool(files_in(task, code)) or any(map(code.definitions, code_names(task)))


def _diff_that_is_meant(turn: Turn) -> str:
    """All that is not committed, if the message speaks of Git and names no code."""
    sandbox = turn.chat.sandbox
    if not GIT_TERM.search(turn.run.task) or _names_code(turn):
        return ""
    return uncommitted.diff(sandbox, uncommitted.everything(sandbox.root), turn.chat.model.page)


def _line_about_git(turn: Turn) -> str:
    """Which files the user has changed, so that the model can look, whatever words they use."""
    chat = turn.chat
    if not chat.repository:
        return ""
    own = chat.changes.chat_patch().files
    paths = [each.path for each in uncommitted.everything(chat.sandbox.root)]
    if GIT_TERM.search(turn.run.task):  # Then the diff is shown, if there is one.
        return "" if paths else "Git has no uncommitted change.\n\n"
    paths = [path for path in paths if path not in own and not has_secret_name(path)]
    line = f"Not committed (see `git diff HEAD`): {some(paths, 3)}.\n\n"
    return line if paths and not chat.conversation.holds(line) else ""


def _show(turn: Turn, pieces: list[Piece], all_at_once: bool) -> None:
    """Whole definitions, as far as they fit. A guided model gets them one at a time."""
    chat, run = turn.chat, turn.run
    pieces = [current for piece in pieces for current in _as_it_is_now(piece, turn)]
    if turn.agent.guided and not all_at_once:
        pieces, turn.later = pieces[:1], pieces[1:]
    while pieces[1:] and sum(len(piece.text) for piece in pieces) > chat.model.page:
        pieces.pop()
        turn.agent.note_cut(run)
    turn.change.shown += pieces
    run.sources = [Source.of(piece) for piece in pieces]
    run.searched = chat.codemap.left_out()
    blocks = as_blocks(pieces, chat.sandbox, chat.model.page)
    if blocks and not still_has(run.history, pieces[0].path, blocks):
        run.preface = f"{blocks}{other_members(pieces, chat.codemap)}\n\n"
    if turn.agent.guided:  # It would go on repeating itself.
        longest = max([len(piece.text) for piece in [*pieces, *turn.later]], default=0)
        turn.agent.max_tokens = min(max(longest, estimate(blocks)) + 500, chat.model.reply_tokens)


def _as_it_is_now(piece: Piece, turn: Turn) -> list[Piece]:
    """A piece from an earlier turn may have changed since, or be gone."""
    code = turn.chat.codemap
    if piece.path not in code.files():
        return []
    if piece.text and piece.text in code.sandbox.shown(piece.path):
        return [piece]
    if not piece.names:
        return [whole_file(piece.path, code.sandbox.shown(piece.path))]
    return [code.shown(each) for each in code.pieces(piece.path) if each.title == piece.title]


def _show_passages(turn: Turn) -> None:
    chat, run = turn.chat, turn.run
    earlier = [*filter(None, [chat.topic]), *(each.task for each in chat.runs[-2:-1])]
    prepare(run, chat.codemap, chat.model, None, earlier, is_question=turn.is_change is False)
    found = (chat.codemap.at(source.path, source.end_line) for source in run.sources)
    turn.change.shown += filter(None, found)


def _show_added_files(turn: Turn) -> None:
    chat = turn.chat
    files = {path: chat.tools["read_file"].run({"path": path}).text for path in chat.added}
    for path, text in files.items():
        chat.changes.saw(path)
        turn.change.shown.append(whole_file(path, text))
    prepare(turn.run, chat.codemap, chat.model, files, is_question=turn.is_change is False)
