"""The command line: python -m my_agent "Where is the tax added?" --project sample_project"""

import os
import sys

from lessonkit import Model
from lessonkit.course.borrowed import snapshots, terminal
from lessonkit.course.safety import unsaved, without_secrets

from . import change, claims, commands, compaction, confine, context, delegate, edits, files
from . import finish, hooks, mcp, memory, model, plan, record, review, search, testing, tools
from .agent import SYSTEM
from .everyday import EverydayAgent


def make_agent(options):
    shell, testing.command = commands.TOOLS, options.test_command
    if options.yes:  # Nobody will read what these two run.
        shell = [confine.confined(each) for each in shell]
        testing.runner = confine.confined(testing.runner)
    extra = [*plan.TOOLS, *delegate.TOOLS] if options.plan else []
    extra += tools.from_file(options.tools) if options.tools else []
    extra += [each for command in options.mcp for each in mcp.tools_of(command)]
    offered = [*files.TOOLS, *search.TOOLS, *testing.TOOLS, *edits.TOOLS, *shell, *extra]
    system = "\n\n".join(filter(None, [SYSTEM, *change.RULES, context.notes()]))
    # Code is safer in a block than in JSON that no server checks, so lesson 18 hides these tools.
    model.unlisted = hooks.WRITERS if change.RULES else ()
    basics = offered, system, [plan.reminder, claims.objection], options.yes, bool(extra)
    allowed = [] if options.yes else options.rule  # With --yes, every command is confined already.
    return EverydayAgent(*basics, allowed=allowed, session=options.session)


def turn(agent, task, options):
    """Work on one task, print the answer and the report, and return whether it went well."""
    for left_over in (model.usages, plan.todo, testing.earlier, unsaved):
        left_over.clear()
    agent.messages = compaction.compact(agent.messages)
    answer, stop, report = finish.work(agent, task)
    if unsaved:  # Whatever the model says, the task is not done.
        stop, report = "not_saved", [*report, f"Not saved: {', '.join(map(str, unsaved))}"]
    terminal.show_ending(answer, stop, report)
    if options.memory and stop == "answered":
        memory.save(options.memory, [*memory.load(options.memory), [task, answer]])
    if options.log:
        record.add(options.log, task, answer, stop, agent.messages, model.usages)
    return stop == "answered"


def undo():
    undone = edits.undo(edits.history)
    terminal.say("Undone." if undone else "There is no edit, or its file has changed since.")


def main():
    """Whether it went well: there is an answer and no test broke, or the review approves."""
    options = terminal.parser().parse_args()
    model.chosen = Model(tool_mode=options.tool_mode)
    if not model.chosen.kind.real:
        terminal.note(f"Model: {model.chosen.label}")
    terminal.require_outside(options.session, options.project)
    os.chdir(options.project)  # From here on, Path() is the project.
    snapshots.tell_of_files_set_aside()
    if options.review:
        diff = without_secrets(files.project, sys.stdin.read())
        terminal.say(opinion := review.opinion_on(diff, options.task or ""))
        return review.approves(opinion)
    agent = make_agent(options)
    for question, answer in memory.load(options.memory) if options.memory else []:
        agent.messages += [model.user(question), model.Reply(answer).message]
    if options.task:
        return turn(agent, options.task, options)
    return terminal.converse(lambda task: turn(agent, task, options), {"/undo": undo})


if __name__ == "__main__":
    terminal.run(main, memory.Damaged)
