def page_count(total, size):
    """How many pages the items need. An empty album still has one page."""
    return total // size + 1


def page_of(items, number, size):
    start = (number - 1) * size
    return items[start : start + size]
