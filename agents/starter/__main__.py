"""The command line: python -m my_agent "Where is the tax added?" --project sample_project"""

import argparse
import os
import sys
from pathlib import Path

import openai

from lessonkit import LessonkitError
from lessonkit.course.safety import without_secrets

from . import claims, commands, compaction, confine, context, delegate, edits, files, finish, mcp
from . import memory, model, plan, record, review, search, testing, tools
from .agent import SYSTEM, Agent
from .terminal import note, say


def parse():
    parser = argparse.ArgumentParser("python -m my_agent", description="A coding agent.")
    add = parser.add_argument
    add("task", nargs="?", help="leave it out to hold a conversation")
    add("--project", type=whole_path, default=".", help="the folder to work in")
    add("--tools", type=whole_path, help="a Python file, whose functions become tools")
    add("--tool-mode", default="auto", help="native sends schemas, and prompt sends words")
    add("--mcp", action="append", default=[], help="a server's command (lesson 05)")
    add("--yes", action="store_true", help="run risky tools without asking (lessons 08 and 17)")
    add("--memory", type=whole_path, help="a file that keeps the conversation (lesson 09)")
    add("--review", action="store_true", help="review the diff on standard input (lesson 10)")
    add("--log", type=whole_path, help="a file that gets a record of each run (lesson 12)")
    add("--plan", action="store_true", help="offer a to-do list and a subagent (lesson 15)")
    return parser.parse_args()


def whole_path(text):
    return Path(text).expanduser().absolute()


def make_agent(options):
    offered = [*files.TOOLS, *search.TOOLS, *testing.TOOLS, *edits.TOOLS, *commands.TOOLS]
    if options.plan:
        offered += [*plan.TOOLS, *delegate.TOOLS]
    if options.tools:
        offered += tools.from_file(options.tools)
    for command in options.mcp:
        offered += mcp.tools_of(command)
    if options.yes:
        offered = [confine.confined(each) for each in offered]
    system = "\n\n".join(filter(None, [SYSTEM, context.notes()]))
    return Agent(offered, system, checks=[plan.reminder, claims.objection], yes=options.yes)


def turn(agent, task, options):
    """Work on one task, print the answer, and return whether there was one."""
    agent.messages = compaction.compact(agent.messages)
    answer, stop = finish.work(agent, task)
    if answer:
        say(answer)
    if edits.unsaved:  # Whatever the model says, the task is not done.
        note(f"Not saved: {', '.join(map(str, edits.unsaved))}")
        edits.unsaved.clear()
        stop = "not_saved"
    if stop != "answered":
        note(f"Stopped: {stop}")
    elif options.memory:
        memory.save(options.memory, [*memory.load(options.memory), [task, answer]])
    if options.log:
        record.add(options.log, task, answer, stop, agent.messages, model.usages)
    model.usages.clear()
    plan.todo.clear()
    return stop == "answered"


def undo():
    """Take back the last edit, and return False if its file could not be written."""
    try:
        undone = edits.undo(edits.history)
    except OSError as error:
        note(f"Not undone: {error}")
        return False
    say("Undone." if undone else "There is no edit, or its file has changed since.")
    return True


def converse(agent, options):
    """Work on tasks until the user leaves, and return whether the last one went well."""
    note("Type a task, /undo to take back the last edit, or /exit.")
    went_well = True
    while True:
        note("you: ", end="")
        line = sys.stdin.readline()
        if not line or line.strip() == "/exit":
            return went_well
        if line.strip() == "/undo":
            went_well = undo()
        elif line.strip():
            went_well = turn(agent, line.strip(), options)


def main(options):
    """The exit status: 0 for an answer or an approval, and 1 for none."""
    if not sys.stdin.isatty():  # A diff from a pipe is UTF-8, whatever the console uses.
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack a character.
    model.connect(options.tool_mode)
    os.chdir(options.project)  # From here on, Path() is the project.
    if options.review:
        diff = without_secrets(files.project, sys.stdin.read())
        opinion = review.opinion_on(diff, options.task or "")
        say(opinion)
        return 0 if review.approves(opinion) else 1
    agent = make_agent(options)
    for question, answer in memory.load(options.memory) if options.memory else []:
        agent.messages += [model.user(question), model.Reply(answer).message]
    if options.task:
        return 0 if turn(agent, options.task, options) else 1
    return 0 if converse(agent, options) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(parse()))
    except (LessonkitError, openai.APIError, OSError, memory.Damaged) as error:
        note(f"Error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(1)
