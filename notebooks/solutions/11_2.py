def describe(use):
    # repr spells out newlines and terminal codes, and shortens nothing.
    return f"{use.name} {use.arguments!r}"
