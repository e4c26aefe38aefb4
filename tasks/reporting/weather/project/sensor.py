MISSING = "--"


def temperatures(lines):
    """The readings in a log, without those that the sensor missed."""
    for line in lines:
        value = line.split()[1]
        if value != MISSING:
            yield float(value)
