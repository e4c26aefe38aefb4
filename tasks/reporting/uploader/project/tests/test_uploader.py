from unittest.mock import Mock

from nightly import upload_all


def test_short_outage():
    send = Mock(side_effect=[ConnectionError, ConnectionError, None])
    assert upload_all(["a.csv"], send) == {"uploaded": ["a.csv"], "failed": []}


def test_long_outage():
    send = Mock(side_effect=ConnectionError)
    assert upload_all(["a.csv"], send) == {"uploaded": [], "failed": ["a.csv"]}
