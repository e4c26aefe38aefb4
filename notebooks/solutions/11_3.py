TRUSTED = {"add", "current_time"}


def tainted(calls):
    # `ok` doesn't matter: the model reads an error message like any other result.
    return any(use.name not in TRUSTED and use.result is not None for use in calls)
