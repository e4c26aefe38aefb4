from changelog import closed_tickets, links


def test_merges_are_left_out():
    assert closed_tickets(["Fix a typo (#4)", "Merge pull request #5"]) == [4]


def test_link():
    assert links(["Fix login (#128)"]) == ["https://tracker.example/128"]
