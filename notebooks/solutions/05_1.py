import json


def answer_to(wanted, lines):
    for line in lines:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        if isinstance(message, dict) and message.get("id") == wanted and "method" not in message:
            return message.get("result")
    return None
