from store import SessionStore


def test_expiry():
    store = SessionStore(lifetime=60)
    store.touch("a", now=0)
    assert store.is_active("a", now=59)
    assert not store.is_active("a", now=60)


def test_purge():
    store = SessionStore(lifetime=60)
    store.touch("a", now=0)
    store.touch("b", now=50)
    assert store.purge(now=70) == 1
    assert list(store.last_seen) == ["b"]
