from messages import build_headers


def test_two_users():
    first, second = build_headers("one"), build_headers("two")
    assert (first["Authorization"], second["Authorization"]) == ("Bearer one", "Bearer two")


def test_extra_headers():
    assert build_headers(None, {"Accept": "text/csv"}) == {"Accept": "text/csv"}
