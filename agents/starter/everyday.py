"""The agent that you talk to: agent.py's, with the stages of lessons 19 and 20 round it."""

from dataclasses import replace
from functools import partial

from lessonkit.course.borrowed.terminal import note

from . import cache, confine, model, rules, sessions, shrinking, steering
from .agent import Agent


class EverydayAgent(Agent):
    def __init__(self, *arguments, allowed=(), session=None):
        super().__init__(*arguments)
        self.allowed, self.session, self.send = allowed, session, cache.watched(model.chat)
        if session:
            self.messages += steering.mended(sessions.load(session))

    def save(self):
        if self.session:  # The system message is left out, because each run makes its own.
            sessions.save(self.session, self.messages[1:])

    def rounds(self, checks):
        answer, stop = steering.steered(partial(super().rounds, checks), self.messages)
        if stop == "interrupted":  # So the report starts no tests.
            self.vetoes = [lambda call: "Error: the user has stopped the work."]
        self.save()
        return answer, stop

    def chat(self, messages, **options):
        if messages != self.messages:  # A question on the side is not shown, saved or watched.
            return super().chat(messages, **options)
        room = model.room(self.listed())
        self.messages[:] = shrinking.shrunk(self.messages, self.task, room, self.take_notes)
        self.save()
        return super().chat(self.messages, self.send, live=True, **options)

    def take_notes(self, messages):
        note("> The window is full, so the model takes notes")
        return super().chat(messages, max_tokens=300)

    def tool_for(self, call):
        """The tool for a call. If a rule allows the call, it needs no approval, and is confined."""
        tool, line = super().tool_for(call), str(call.arguments.get("command"))
        if tool and tool.name == "run_command" and rules.allows(self.allowed, line):
            return replace(confine.confined(tool), risky=False)
        return tool
