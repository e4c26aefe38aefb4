from functools import partial

from retry import with_retries


def upload_all(names, send):
    outcome = {"uploaded": [], "failed": []}
    for name in names:
        try:
            with_retries(partial(send, name))
        except ConnectionError:
            outcome["failed"].append(name)
        else:
            outcome["uploaded"].append(name)
    return outcome
