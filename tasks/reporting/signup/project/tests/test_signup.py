from accounts import register


def test_new_account():
    assert register({}, "Kim@example.org") == "welcome"


def test_blocked():
    assert register({}, "kim@spam.example") == "blocked"


def test_label():
    accounts = {}
    register(accounts, "kim@example.org")
    assert register(accounts, "kim+news@example.org") == "taken"
