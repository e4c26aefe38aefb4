from records import parse_line
from summary import failures_by_path


def test_several_failures():
    lines = ["GET /a 400 0", "POST /a 500 9", "GET /b 503 0", "GET /c 302 0"]
    assert failures_by_path(lines) == {"/a": 2, "/b": 1}


def test_records_keep_their_path():
    assert parse_line("GET /a 200 5")["path"] == "/a"
