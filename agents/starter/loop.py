"""Lesson 04: ask the model, run its calls, and go round until there is a reason to stop."""


def result_of(call, functions):
    """What a call's function returns. Every failure is text too, and starts with "Error"."""
    # TODO: as in exercise 04.1. For an unknown tool, name the tools that exist. For one that
    # raises an exception, include its message.
    return functions[call.name](**call.arguments)


def is_stuck(calls):
    """Whether the newest of these calls has now been made three times, or more.

    `calls` is a list of every `Call` of this run, oldest first, and it may be empty. Two calls
    are equal (==) if they have the same name and arguments, and no file changed in between. So the
    tests may be run after every edit. A `Call` can't be put in a set.
    """
    return False  # TODO: exercise 04.2


def run(chat, run_call, messages, max_steps):
    """Return (text, "answered"), (None, "stuck") or (None, "step_limit").

    `messages` ends with the task. Add every reply and result to that same list. Give each call
    its result before you stop, because a server refuses a history in which one is missing.
    """
    # TODO: this is lesson 02's one round trip. Make it exercise 04.3's loop, and use is_stuck.
    reply = chat(messages)
    if reply.calls:
        messages += [reply.message, *(call.answer(run_call(call)) for call in reply.calls)]
        reply = chat(messages)
    messages.append({"role": "assistant", "content": reply.text})
    return (None, "step_limit") if reply.calls else (reply.text, "answered")
