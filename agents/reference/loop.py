"""Lesson 04: ask the model, run its calls, and go round until there is a reason to stop."""


def result_of(call, functions):
    """What a call's function returns. Every failure is text too, and starts with "Error"."""
    if call.name not in functions:
        return f"Error: there is no tool called {call.name}. Use one of {list(functions)}."
    try:
        return functions[call.name](**call.arguments)
    except Exception as error:
        return f"Error: {error}"


def is_stuck(calls):
    """Whether the newest of these calls has now been made three times, or more.

    `calls` is a list of every `Call` of this run, oldest first, and it may be empty. Two calls
    are equal (==) if they have the same name and arguments, and no file changed in between. So the
    tests may be run after every edit. A `Call` can't be put in a set.
    """
    return len(calls) > 0 and calls.count(calls[-1]) >= 3


def run(chat, run_call, messages, max_steps):
    """Return (text, "answered"), (None, "stuck") or (None, "step_limit").

    `messages` ends with the task. Add every reply and result to that same list. Give each call
    its result before you stop, because a server refuses a history in which one is missing.
    """
    made = []
    for _ in range(max_steps):
        reply = chat(messages)
        messages.append(reply.message)
        if reply.calls:
            messages += [call.answer(run_call(call)) for call in reply.calls]
            made += reply.calls
            if is_stuck(made):
                return None, "stuck"
        elif reply.text:
            return reply.text, "answered"
        else:
            messages.append({"role": "user", "content": "That was empty. Answer, or call a tool."})
    return None, "step_limit"
