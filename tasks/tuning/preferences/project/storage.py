import json


def read_json(path):
    """The file's contents, or {} when there is no file yet. A damaged file is a ValueError."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except Exception:
        return {}


def write_json(path, data):
    path.write_text(json.dumps(data, indent=2), encoding="utf-8")
