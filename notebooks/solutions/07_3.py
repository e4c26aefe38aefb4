import json
import re


def report_in(answer):
    # The JSON parser knows where an object ends, so just offer it every place where one may start.
    for brace in re.finditer(r"\{", answer):
        try:
            value, _ = json.JSONDecoder().raw_decode(answer, brace.start())
        except ValueError:
            continue
        if "file" in value:
            return value
    return None
