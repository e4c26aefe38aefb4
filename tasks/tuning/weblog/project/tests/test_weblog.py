from summary import failures_by_path, total_bytes


def test_total_bytes():
    assert total_bytes(["GET / 200 512", "", "GET /a 200 100"]) == 612


def test_no_failures():
    assert failures_by_path(["GET / 200 512"]) == {}


def test_failures():
    assert failures_by_path(["GET / 200 512", "GET /old 404 0"]) == {"/old": 1}
