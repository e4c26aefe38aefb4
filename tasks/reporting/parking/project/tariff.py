from clock import minutes_between, started_hours

FREE_MINUTES = 15
PER_HOUR = 3
PER_DAY = 20


def fee(entered, left):
    minutes = minutes_between(entered, left)
    if minutes <= FREE_MINUTES:
        return 0
    days, hours = divmod(started_hours(minutes), 24)
    return days * PER_DAY + min(hours * PER_HOUR, PER_DAY)
