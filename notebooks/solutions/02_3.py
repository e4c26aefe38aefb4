import inspect

JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {
        "type": "object",
        "properties": {p.name: {"type": JSON_TYPES[p.annotation]} for p in parameters},
        "required": [p.name for p in parameters if p.default is p.empty],
    }
