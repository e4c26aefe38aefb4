KEPT = ("PATH", "LANG", "TERM", "SYSTEMROOT", "COMSPEC", "PATHEXT")


def clean_environment(environment, home):
    kept = {name: value for name, value in environment.items() if name in KEPT}
    return kept | dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], str(home))
