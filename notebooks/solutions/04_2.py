def is_stuck(calls):
    return len(calls) > 0 and calls.count(calls[-1]) >= 3
