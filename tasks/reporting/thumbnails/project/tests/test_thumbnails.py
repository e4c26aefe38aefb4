from thumbs import thumbnail_name


def test_square():
    assert thumbnail_name({"file": "a/cat.png", "width": 500, "height": 500}) == "cat-100x100.png"


def test_landscape():
    assert thumbnail_name({"file": "sea.jpg", "width": 800, "height": 400}) == "sea-100x50.jpg"
