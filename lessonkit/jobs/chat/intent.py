"""Whether a message asks for a change. That is found out only when something would be written."""

import re

from lessonkit.actions.project_agent import ProjectAgent
from lessonkit.agent.budget import chat_within
from lessonkit.agent.run import Run
from lessonkit.model.reply import Message

# Without examples, a small model takes most bug reports for questions.
WHICH = """Does my message want files changed, or only words? Reply with one word.
"how do I add a format?": words
"load crashes on an empty file": files
"give me an example of load": words
"could you cover load with a test?": files
"check if load is safe": words
"{}":"""

AFRESH = (
    "You are a coding assistant with access to a programmer's project. For each message, say in "
    "a few English words what they want, and whether you edit files or only reply."
)
REPLY, EDIT = "so I only reply in words.", "so I edit files."
EXAMPLES = {
    "How would I add a cache to fetch?": f"to know how, {REPLY}",
    "load() swallows errors, I'd prefer an exception": f"the code changed, {EDIT}",
    "Write me a usage snippet for save": f"to see an example, {REPLY}",
    "Puoi scrivere un test per merge?": f"a test added, {EDIT}",
    "Tell me if it's safe to drop the lock": f"an opinion, {REPLY}",
    "Say what port is for in its comment": f"the docs changed, {EDIT}",
    "Como mudo o timeout?": f"to know how, {REPLY}",
    "it would help if fetch retried": f"the code changed, {EDIT}",
}


def has_a_question_mark(run: Run) -> bool:
    return bool(re.search(r"\S\?(?!\w)|[？؟]| \?$", run.task))


def model_says_edit(agent: ProjectAgent, run: Run, otherwise: bool) -> bool:
    """Ask the model, in any language. If its reply says neither, `otherwise`.

    It is quickest to ask at the end of the run, which the server has in its cache. But a model
    that has just written code leans to "files". So a tiny model is asked afresh, and so is any
    model if the message looks like a question.
    """
    if agent.guided or has_a_question_mark(run):
        reply = agent.model.chat(asked_afresh(run.task), max_tokens=40)
    else:
        messages = [*run.messages(), asked_at_the_end(run.task)]
        task_at = len(run.history) + 1
        reply = chat_within(
            agent.model, messages, agent.tools, task_at, max_tokens=6, learned=run.learned
        )
    return says_edit(reply.text, otherwise)


def says_edit(reply: str, otherwise: bool) -> bool:
    """What the reply to either kind of asking says."""
    said = re.search(r"^\W*(file|word)s?\b|, so i (\w+)", reply.lower())
    return (said[1] or said[2]) in ("file", "edit") if said else otherwise


def asked_at_the_end(task: str) -> Message:
    return {"role": "user", "content": WHICH.format(_shortened(task))}


def asked_afresh(task: str) -> list[Message]:
    """A small model sorts a message much better after it has put it in its own words."""
    messages: list[Message] = [{"role": "system", "content": AFRESH}]
    for example, reading in EXAMPLES.items():
        messages.append({"role": "user", "content": f'"{example}"'})
        messages.append({"role": "assistant", "content": f"They want {reading}"})
    return [*messages, {"role": "user", "content": f'"{_shortened(task)}"'}]


def _shortened(task: str) -> str:
    return f"{task[:80]} ... {task[-120:]}" if len(task) > 200 else task
