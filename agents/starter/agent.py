"""Where the stages meet. Each wraps the loop's `chat` or its `run_call`, or checks its answer."""

from lessonkit.course.borrowed import prompts
from lessonkit.course.borrowed.snapshots import snapshot
from lessonkit.course.borrowed.terminal import note
from lessonkit.course.safety import without_secrets

from . import briefing, budget, calls, edits, files, guard, hooks, loop, model

SYSTEM = "You are a coding agent in the user's project. Never guess what a file holds. Be brief."
MAX_STEPS = 20
MAX_ROUNDS = 8  # How many answers may be sent back.


def first_objection(functions, *arguments):
    return next(filter(None, (function(*arguments) for function in functions)), None)


class Agent:
    def __init__(self, tools, system, checks=(), yes=False, needs_tools=False):
        self.tools = {each.name: each for each in tools}
        self.messages = [{"role": "system", "content": system}]
        self.checks, self.yes = checks, yes
        # A guided model is shown the evidence, and hears of the tools only when it needs them.
        self.may_guide, self.guided = prompts.is_tiny(model.chosen) and not needs_tools, False

    def work(self, task, checks=(), vetoes=()):
        """The answer to a task, or None, and a name for why the work stopped.

        A check takes an answer and the messages, and a veto takes a call. Each may object.
        """
        self.vetoes, self.declined = [*vetoes, hooks.before], False
        evidence = briefing.evidence(task)
        if evidence and self.may_guide:  # A tiny model calls any tool that it hears of.
            self.guided = True
            self.messages[0]["content"] += f"\n\n{prompts.MAY_ASK}"
        self.may_guide = False  # If the start of a conversation changes, the server reads it again.
        self.task = model.user(f"{evidence}\n\n{task}".strip())
        self.messages.append(self.task)
        return self.rounds([self.asks_for_more, *checks, *self.checks])

    def rounds(self, checks):
        """Run the loop until no check objects to its answer."""
        for _ in range(MAX_ROUNDS):
            answer, stop = loop.run(self.chat, self.run_call, self.messages, MAX_STEPS)
            objection = stop == "answered" and first_objection(checks, answer, self.messages)
            if not objection:
                return answer, stop
            note(f"! {objection.splitlines()[0].removesuffix(':')}")
            self.messages.append(model.user(objection))
        return None, "not_accepted"

    def asks_for_more(self, answer, messages):
        return self.offer_tools() if prompts.MORE in answer else None

    def offer_tools(self):
        """The tools in words, if the model is guided and has not heard of them yet. Else ""."""
        words = prompts.offer(self.tools.values()) if self.guided else ""
        return "" if any(words in each["content"] for each in self.messages) else words

    def listed(self):
        return [] if self.guided else list(self.tools.values())

    def chat(self, messages, send=model.chat, **options):
        reply = send(budget.trim(messages, model.room(self.listed())), self.listed(), **options)
        text = calls.without_thinking(reply.text)
        made = reply.calls or calls.find_calls(text, list(self.tools))
        for call in made:  # So a call equals an earlier one only if no file has changed since.
            call.files = hash(frozenset(snapshot().items()))
        return model.Reply(text, made)

    def tool_for(self, call):
        return self.tools.get(call.name)

    def run_call(self, call):
        note(f"> {call.name} {call.arguments}")
        tool = self.tool_for(call)
        call.fit(tool.parameters if tool else {})
        result = tool and self.refusal(call, edits.preview(call))
        if not result:
            tools = {call.name: tool} if tool else self.tools
            functions = {name: each.function for name, each in tools.items()}
            result = hooks.after(call, str(loop.result_of(call, functions)))
        if call.name not in [each.name for each in files.TOOLS]:
            result = without_secrets(files.project, result)  # A test may print a password.
        if result.startswith("Error"):
            note(f"! {result.splitlines()[0]}")
        return budget.shorten(result, limit=model.chosen.context_tokens // 2)

    def refusal(self, call, diff=""):
        """Why a call may not run, or None if it may. The user is asked about a risky one."""
        vetoed, tool = first_objection(self.vetoes, call), self.tool_for(call)
        if vetoed or (tool and not tool.risky):
            return vetoed
        note(diff, end="")
        if self.yes or guard.approved(call):
            return None
        self.declined = True  # So the model won't be blamed for an unfinished task.
        return "Error: the user did not approve this call. Do without it."
