from heater import should_heat
from rooms import target_for


def test_targets():
    settings = {"shed": 0, "cellar": -2, "hall": 21}
    assert [target_for(settings, room) for room in [*settings, "attic"]] == [0, -2, 21, 19]


def test_frost():
    assert should_heat({"shed": 0}, "shed", -1, hour=12)
    assert not should_heat({"shed": 0}, "shed", -1, hour=23)
