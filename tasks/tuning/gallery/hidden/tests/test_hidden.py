from album import render
from paging import page_count


def test_counts():
    assert [page_count(total, 4) for total in (1, 3, 4, 5, 8, 9)] == [1, 1, 1, 2, 2, 3]


def test_empty_album():
    assert render([], 1) == ["Page 1 of 1"]
