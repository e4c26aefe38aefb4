from book import add, search


def test_add():
    book = {}
    add(book, " Bob ", "555 0101")
    assert book == {"Bob": "5550101"}


def test_search_inside_a_name():
    assert search({"Joanna": "1"}, "ann") == ["Joanna"]


def test_search():
    assert search({"Bob": "1", "Anna": "2", "Joanna": "3"}, "ann") == ["Anna", "Joanna"]
