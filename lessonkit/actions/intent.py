"""The model says what a message asks for, in any language."""

import re
from enum import StrEnum, auto

from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run
from lessonkit.errors import LessonkitError
from lessonkit.kind import Kind
from lessonkit.model.chat import Model


class Intent(StrEnum):
    ANSWER = auto()
    EDIT = auto()
    DIAGNOSE = auto()
    REPAIR = auto()


SYSTEM = "You read the messages that a programmer sends to a coding assistant. Never carry one out."
PROMPT = 'Message: "{}"\nOne word: answer, edit, diagnose or repair?'
# A small model leans to the label that it sees most, and a wrong "answer" does no harm.
EXAMPLES = {
    "How would I add a cache to fetch?": Intent.ANSWER,
    "load() swallows errors, I'd prefer an exception": Intent.EDIT,
    "What's wrong with test_login?": Intent.DIAGNOSE,
    "How do I set the port?": Intent.ANSWER,
    "Could you get the suite green?": Intent.REPAIR,
    "Fix the off-by-one in paginate": Intent.EDIT,
    "Write me a usage snippet for save": Intent.ANSWER,
    "If I drop the lock, what breaks?": Intent.ANSWER,
}
OPENING = "Peux-tu ajouter un test pour merge ?"


def intent_of(message: str, model: Model, time_limit: float | None = None) -> Intent:
    """A reply that can't be read counts as a question, which changes nothing."""
    agent = Agent(model, (), SYSTEM, 1, time_limit, max_tokens=20)
    history = []
    for example, intent in EXAMPLES.items():
        history.append({"role": "user", "content": PROMPT.format(example)})
        history.append({"role": "assistant", "content": intent.value})
    if model.kind is Kind.FOUNDRY:  # It keeps in its cache only what it has replied to.
        history += agent.run(PROMPT.format(OPENING), history).messages()[-2:]
    reply = last_reply(agent, agent.start(PROMPT.format(message[:1000]), history))
    word = "".join(re.findall(r"\w+", reply.lower())[:1])
    return next((intent for intent in Intent if intent == word), Intent.ANSWER)


def wants_change(message: str, model: Model) -> bool:
    return intent_of(message, model) in (Intent.EDIT, Intent.REPAIR)


def last_reply(agent: Agent, run: Run) -> str:
    """Play a short run that the user isn't shown. Ctrl-C goes on to the caller."""
    list(agent.play(run))
    if not run.steps:
        raise LessonkitError(run.error or "The time ran out.", "Nothing was written.")
    return run.steps[-1].text
