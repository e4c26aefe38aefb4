"""Lesson 18: the diff says what was done, and code counts the steps. The model does neither."""

import hashlib
import re

from . import change, files, model, places
from .terminal import note

# "I have edited", "I've now fixed", "it has been updated" and the like.
CLAIM = re.compile(
    r"\b(I|I've|I have|has been|have been)( now| just| also| successfully)? "
    r"(edited|changed|updated|modified|fixed|added|removed|replaced|renamed|created)\b"
)


def snapshot():
    """From each of the project's paths to a digest of its bytes."""
    found = {}
    for path in files.paths():
        with (files.project / path).open("rb") as file:
            found[path] = hashlib.file_digest(file, "sha1").digest()
    return found


def changed_files(before, after):
    """The sorted paths that are new, gone or different, between two snapshots."""
    return sorted(path for path in before | after if before.get(path) != after.get(path))


def objection(answer, before):
    """Words for the model if it claims a change, and no file differs from `before`. Else None."""
    claimed = CLAIM.search(answer) and "no file was changed" not in answer.lower()
    if claimed and not changed_files(before, snapshot()):
        return 'The diff is empty. Make the change with a tool, or say "No file was changed."'
    return None


def step_by_step(steps, yes):
    """Try every step. Return a line about each, and "answered" only if all are done.

    A line is "Done: PLACE" or "Not done: PLACE. WHY". With one not done, the stop is "unfinished".
    """
    lines, done, stop = [], "", "answered"
    for number, step in enumerate(steps, 1):
        note(f"> Step {number} of {len(steps)}: {step.label}")
        try:
            done += change.carry_out(step, done, yes)
            lines.append(f"Done: {step.label}")
        except change.NotDone as why:
            lines.append(f"Not done: {step.label}. {why}")
            stop = "unfinished"
    return "\n".join(lines), stop


def work(agent, task):
    """As `agent.work`. But a small model makes a change in steps, at places that code has found."""
    if task.endswith("?") and not re.search(r"(?i)\b(can|could|would|will) you\b", task):
        return agent.work(task)
    in_steps = change.ENABLED and model.chosen.small and "set_plan" not in agent.tools
    if in_steps and (steps := places.plan(task)):
        answer, stop = step_by_step(steps, agent.yes)
        agent.messages += [model.user(task), model.Reply(answer).message]
        return answer, stop
    before, checks = snapshot(), agent.checks
    agent.checks = [*checks, lambda answer, messages: objection(answer, before)]
    try:
        return agent.work(task)
    finally:  # A claim can be worded in many ways, so the user always gets the facts too.
        agent.checks = checks
        note(f"Files changed: {', '.join(changed_files(before, snapshot())) or 'none'}")
