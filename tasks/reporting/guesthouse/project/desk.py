from stays import is_weekend, nights

WEEKDAY_RATE = 70
WEEKEND_RATE = 90


def bill(arrival, departure):
    return sum(WEEKEND_RATE if is_weekend(n) else WEEKDAY_RATE for n in nights(arrival, departure))


def book(taken, arrival, departure):
    wanted = set(nights(arrival, departure))
    if wanted & taken:
        return False
    taken.update(wanted)
    return True
