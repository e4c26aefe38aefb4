import json


def load_turns(path):
    try:
        turns = json.loads(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise ValueError(f"{path} is damaged.") from error
    if not isinstance(turns, list):
        raise ValueError(f"{path} does not hold a list of turns.")
    return turns
