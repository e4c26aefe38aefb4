from matching import fold, matches


def add(book, name, phone):
    book[name.strip()] = phone.replace(" ", "")


def search(book, query):
    return sorted((name for name in book if matches(name, query.strip())), key=fold)
