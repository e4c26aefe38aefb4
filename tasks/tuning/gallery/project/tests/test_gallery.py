from album import render


def photos(count):
    return [{"name": f"{n}.jpg", "taken": n} for n in range(count)]


def test_last_page():
    assert render(photos(12), 2) == ["1.jpg", "0.jpg", "Page 2 of 2"]


def test_twenty_photos():
    assert render(photos(20), 1)[-1] == "Page 1 of 2"
