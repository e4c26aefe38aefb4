def keep_recent(history, turns):
    system = [message for message in history[:1] if message["role"] == "system"]
    rest = history[len(system) :]
    # rest[-2 * turns :] would keep everything when turns is 0.
    return system + rest[max(0, len(rest) - 2 * turns) :]
