from geometry import shrink_to_fit
from thumbs import thumbnail_size


def test_portrait():
    assert thumbnail_size({"width": 300, "height": 900}, 60) == (20, 60)


def test_small_picture():
    assert thumbnail_size({"width": 30, "height": 20}) == (30, 20)


def test_geometry():
    assert shrink_to_fit(400, 200, 100) == (100, 50)
