def first_few(failures):
    if len(failures) <= 3:
        return failures
    return [*failures[:3], f"... and {len(failures) - 3} more."]
