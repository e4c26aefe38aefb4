def careful_loop(chat, run_call, task, max_steps):
    messages = [{"role": "user", "content": task}]
    for _ in range(max_steps):
        reply = chat(messages)
        messages.append(reply.message)
        if reply.calls:
            messages += [call.answer(run_call(call)) for call in reply.calls]
        elif reply.text:
            return reply.text, "answered"
        else:
            # This uses up a step too, or a silent model would never end.
            messages.append({"role": "user", "content": "That was empty. Answer, or call a tool."})
    return None, "step_limit"
