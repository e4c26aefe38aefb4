from unittest.mock import Mock

import pytest
from retry import with_retries


def test_gives_up():
    action = Mock(side_effect=ConnectionError)
    with pytest.raises(ConnectionError):
        with_retries(action, attempts=5)
    assert action.call_count == 5


def test_result():
    assert with_retries(Mock(side_effect=[ConnectionError, 7])) == 7
