from changelog import closed_tickets


def test_several():
    assert closed_tickets(["Fix #12 and #7", "Undo #12", "Use 64 bits, #20480"]) == [7, 12, 20480]
