def read_row(line):
    """One line of the results file, as the team's name and its points."""
    team, points = line.split(",")
    return team.strip().title(), points.strip()


def read_results(text):
    return [read_row(line) for line in text.splitlines() if line.strip()]
