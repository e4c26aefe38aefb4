"""Whether a message asks for a change. That is found out only when something would be written."""

import re

from lessonkit.agent.budget import chat_within
from lessonkit.agent.loop import Agent
from lessonkit.agent.run import Run

# Without examples, a small model takes most bug reports for questions.
WHICH = """Does my message want files changed, or only words? Reply with one word.
"how do I add a format?": words
"load crashes on an empty file": files
"give me an example of load": words
"could you cover load with a test?": files
"check if load is safe": words
"{}":"""


def has_a_question_mark(run: Run) -> bool:
    return bool(re.search(r"\S\?(?!\w)|[？؟]| \?$", run.task))


def model_says_edit(agent: Agent, run: Run, otherwise: bool) -> bool:
    """Ask the model, in any language. The server still has the rest of the run in its cache."""
    task = f"{run.task[:80]} ... {run.task[-120:]}" if len(run.task) > 200 else run.task
    messages = [*run.messages(), {"role": "user", "content": WHICH.format(task)}]
    reply = chat_within(
        agent.model, messages, agent.tools, len(run.history) + 1, max_tokens=6, learned=run.learned
    )
    word = re.match(r"\W*(file|word)s?\b", reply.text.lower())
    return word[1] == "file" if word else otherwise
