from pages import new_page
from roles import may_edit


def test_every_role():
    def rights(user):
        return [bool(may_edit(user, new_page("", locked))) for locked in (False, True)]

    assert rights({}) == [False, False]
    assert rights({"role": "editor"}) == [True, False]
    assert rights({"role": "admin"}) == [True, True]
