"""The model says what a message asks for, in any language."""

import re
from enum import StrEnum, auto

from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run, Step
from lessonkit.errors import LessonkitError
from lessonkit.kind import Kind
from lessonkit.model.chat import Model


class Intent(StrEnum):
    ANSWER = auto()
    EDIT = auto()
    DIAGNOSE = auto()
    REPAIR = auto()


SYSTEM = (
    "You are a coding assistant with access to a programmer's project. For each message, say in "
    "a few English words what they want, and whether you edit the project or only reply."
)
REPLY, EDIT = "so I only reply.", "so I edit the project."
EXAMPLES = {
    "How would I add a cache to fetch?": f"to know how, {REPLY}",
    "load() swallows errors, I'd prefer an exception": f"the code changed, {EDIT}",
    "What's wrong with test_login?": f"to know why a test fails, {REPLY}",
    "Write me a usage snippet for save": f"to see an example, {REPLY}",
    "Could you get the suite green?": f"failing tests fixed, {EDIT}",
    "Puoi scrivere un test per merge?": f"a test added, {EDIT}",
    "Tell me if it's safe to drop the lock": f"an opinion, {REPLY}",
    "Say what port is for in its comment": f"the docs changed, {EDIT}",
    "Como mudo o timeout?": f"to know how, {REPLY}",
    "it would help if fetch retried": f"the code changed, {EDIT}",
}
OPENING = "Where is retry used?"
# These read the model's English sentence, and never the user's words.
INFORMATION = re.compile(
    r"want (to (know|see|understand|find)|an? (code )?"
    r"(explanation|example|opinion|list|review|plan|summary|comparison)\b)"
)
FAILING_TESTS = re.compile(r"(fail|brok|fix)\w* (\w+ )?test|test\w*\W* (\w+ )?(fail|brok|fix|pass)")


def intent_of(message: str, model: Model, time_limit: float | None = None) -> Intent:
    """A small model puts a message in its own words much better than it picks a label."""
    agent = Agent(model, (), SYSTEM, 1, time_limit, max_tokens=40)
    history = []
    for example, reading in EXAMPLES.items():
        history.append({"role": "user", "content": f'"{example}"'})
        history.append({"role": "assistant", "content": f"They want {reading}"})
    if model.kind is Kind.FOUNDRY:  # It keeps in its cache only what it has replied to.
        last_reply(agent, opening := agent.start(f'"{OPENING}"', history))
        history += opening.messages()[-2:]
    return intent_in(last_reply(agent, agent.start(f'"{message[:1000]}"', history)))


def intent_in(reading: str) -> Intent:
    """It is a change only if both halves of the sentence say so. A wrong answer does no harm."""
    is_change = "I edit" in reading and not INFORMATION.search(reading)
    if FAILING_TESTS.search(reading):
        return Intent.REPAIR if is_change else Intent.DIAGNOSE
    return Intent.EDIT if is_change else Intent.ANSWER


def wants_change(message: str, model: Model) -> bool:
    return intent_of(message, model) in (Intent.EDIT, Intent.REPAIR)


def last_reply(agent: Agent, run: Run) -> str:
    """Play a short run that the user isn't shown. Ctrl-C goes on to the caller."""
    list(agent.play(run))
    return last_step(run).text


def last_step(run: Run) -> Step:
    if run.error or not run.steps:
        raise LessonkitError(run.error or "The time ran out.", "Nothing was written.")
    return run.steps[-1]
