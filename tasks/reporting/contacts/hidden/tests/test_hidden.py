from book import search


def test_accents_and_case():
    assert search({"Zo\u00eb": "1", "Yuri": "2"}, " ZOE ") == ["Zo\u00eb"]


def test_no_match():
    assert search({"Bob": "1"}, "x") == []
