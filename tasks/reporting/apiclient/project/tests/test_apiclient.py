from client import Client


def test_url():
    request = Client("https://shop.example/").prepare("/items", page=2)
    assert request["url"] == "https://shop.example/items?page=2"


def test_signed_in():
    request = Client("https://shop.example", "abc").prepare("me")
    assert request["headers"]["Authorization"] == "Bearer abc"


def test_anonymous():
    Client("https://shop.example", "abc").prepare("me")
    request = Client("https://shop.example").prepare("items")
    assert request["headers"] == {"Accept": "application/json"}
