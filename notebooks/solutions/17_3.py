from pathlib import Path


def bubblewrap(project, readable):
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    mounts = {Path(path): "--ro-bind-try" for path in readable} | {Path(project): "--bind"}
    for path in sorted(mounts):  # A folder comes before what is in it, as a later mount wins.
        words += [mounts[path], str(path), str(path)]
    return [*words, "--chdir", str(project)]
