import unicodedata


def fold(text):
    """Lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def matches(name, query):
    """Whether the query occurs anywhere in the name."""
    if fold(name).find(fold(query)):
        return True
    return False
