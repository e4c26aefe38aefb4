import math


def minutes_between(start, end):
    if end < start:
        raise ValueError("the end is before the start")
    return (end - start).seconds // 60


def started_hours(minutes):
    return math.ceil(minutes / 60)
