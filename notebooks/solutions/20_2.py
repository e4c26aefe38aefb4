import json


def tokens_read(lines):
    usage = None
    for line in lines:
        if line.startswith("data:") and line.strip() != "data: [DONE]":
            usage = json.loads(line.removeprefix("data:")).get("usage") or usage
    if usage is None:
        return None
    details = usage.get("prompt_tokens_details") or {}
    return usage["prompt_tokens"] - details.get("cached_tokens", 0)
