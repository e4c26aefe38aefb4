def shorten(text, limit):
    if len(text) <= limit:
        return text
    half = (limit - len("[cut]")) // 2  # The mark takes room too.
    return text[:half] + "[cut]" + text[-half:]
