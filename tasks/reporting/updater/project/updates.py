from versions import is_stable, parse


def latest(releases):
    return max(filter(is_stable, releases), key=parse)


def notice(installed, releases):
    newest = latest(releases)
    if parse(newest) > parse(installed):
        return f"{newest} is available"
    return "up to date"
