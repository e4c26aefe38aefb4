from accounts import register


def test_first_address_has_a_label():
    accounts = {}
    assert register(accounts, " Lee+a+b@Example.org") == "welcome"
    assert accounts == {"lee@example.org": {"send_to": "Lee+a+b@Example.org"}}


def test_blocked_with_a_label():
    assert register({}, "lee+x@trash.example") == "blocked"
