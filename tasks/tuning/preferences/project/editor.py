from storage import read_json, write_json

DEFAULTS = {"theme": "light", "tab_width": 4}


def start(path):
    preferences = {**DEFAULTS, **read_json(path)}
    write_json(path, preferences)
    return preferences
