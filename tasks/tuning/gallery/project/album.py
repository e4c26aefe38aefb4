from paging import page_count, page_of


def newest_first(photos):
    return sorted(photos, key=lambda photo: photo["taken"], reverse=True)


def render(photos, number, size=10):
    names = [photo["name"] for photo in page_of(newest_first(photos), number, size)]
    return [*names, f"Page {number} of {page_count(len(photos), size)}"]
