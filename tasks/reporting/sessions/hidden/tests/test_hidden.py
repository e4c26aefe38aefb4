from store import SessionStore


def test_several_expired():
    store = SessionStore(lifetime=10)
    for token, now in [("a", 0), ("b", 95), ("c", 5), ("d", 90)]:
        store.touch(token, now)
    assert store.purge(now=100) == 3
    assert store.last_seen == {"b": 95}
    assert store.purge(now=100) == 0
