def is_progress(before, after):
    # Compare which tests pass, not how many: mending two doesn't excuse breaking one.
    passed = {name for name in before if before[name] == "passed"}
    passing = {name for name in before if after.get(name) == "passed"}
    return passing > passed
