def excerpt(text, line, around):
    # Number first and choose second, so that the file's ends need no special case.
    numbered = enumerate(text.splitlines(), 1)
    return "\n".join(f"{n} {code}" for n, code in numbered if abs(n - line) <= around)
