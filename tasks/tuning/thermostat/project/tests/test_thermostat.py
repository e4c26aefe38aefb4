from heater import should_heat


def test_cold_room():
    assert should_heat({"hall": 17}, "hall", 15, hour=12)


def test_room_without_a_setting():
    assert should_heat({}, "hall", 18, hour=12)


def test_night():
    assert not should_heat({"hall": 17}, "hall", 15, hour=2)


def test_garage():
    assert not should_heat({"garage": 0}, "garage", 5, hour=12)
