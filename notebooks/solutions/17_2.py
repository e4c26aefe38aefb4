import os


def changes_outside(event, arguments, project):
    paths = {"os.remove": arguments[:1], "os.rename": arguments[:2]}.get(event, [])
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        paths = [] if isinstance(arguments[0], int) else arguments[:1]
    return any(not (project / path).resolve().is_relative_to(project) for path in paths)
