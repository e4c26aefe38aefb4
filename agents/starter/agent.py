"""Where the stages meet. Each wraps the loop's `chat` or its `run_call`, or checks its answer."""

from functools import partial

from lessonkit.course.safety import without_secrets

from . import briefing, budget, calls, edits, files, guard, hooks, loop, model
from .terminal import note

SYSTEM = "You are a coding agent in the user's project. Never guess what a file holds. Be brief."
MAX_STEPS = 8
MAX_ROUNDS = 4  # How many answers may be sent back.


class Agent:
    def __init__(self, tools, system, checks=(), yes=False):
        self.tools = {each.name: each for each in tools}
        self.messages = [{"role": "system", "content": system}]
        self.checks = checks  # Each takes an answer and the messages, and may return an objection.
        self.yes = yes

    def work(self, task):
        """The answer to a task, or None, and a name for why the work stopped."""
        evidence = briefing.evidence(task)
        self.messages.append(model.user(f"{evidence}\n\n{task}".strip()))
        # Offered a tool, a small model calls it, even with the answer in front of it.
        just_read = evidence and task.endswith("?") and model.chosen.small
        chat = partial(self.chat, tools=[] if just_read else list(self.tools.values()))
        for _ in range(MAX_ROUNDS):
            answer, stop = loop.run(chat, self.run_call, self.messages, MAX_STEPS)
            objection = self.objection_to(answer) if stop == "answered" else None
            if not objection:
                return answer, stop
            note(f"! {objection}")
            self.messages.append(model.user(objection))
        return None, "not_accepted"

    def objection_to(self, answer):
        return next(filter(None, (check(answer, self.messages) for check in self.checks)), None)

    def chat(self, messages, tools):
        reply = model.chat(budget.trim(messages, model.room(tools)), tools)
        text = calls.without_thinking(reply.text)
        return model.Reply(text, reply.calls or calls.find_calls(text, list(self.tools)))

    def run_call(self, call):
        note(f"> {call.name} {call.arguments}")
        result = hooks.before(call) or self.refusal(call)
        if not result:
            functions = {name: each.function for name, each in self.tools.items()}
            result = hooks.after(call, str(loop.result_of(call, functions)))
        if call.name not in [each.name for each in files.TOOLS]:
            result = without_secrets(files.project, result)  # A test may print a password.
        if result.startswith("Error"):
            note(f"! {result.splitlines()[0]}")
        return budget.shorten(result, limit=model.chosen.context_tokens // 2)

    def refusal(self, call):
        """Why a risky call may not run, or None if it may."""
        if call.name not in self.tools or not self.tools[call.name].risky:
            return None
        note(edits.preview(call), end="")
        if self.yes or guard.approved(call):
            return None
        return "Error: the user did not approve this call. Do without it."
