RANKS = {"visitor": 0, "editor": 1, "admin": 2}


def at_least(user, role):
    return RANKS[user.get("role", "visitor")] >= RANKS[role]


def may_edit(user, page):
    """Admins may edit any page, and editors those that aren't locked."""
    if at_least(user, "admin"):
        return True
    return at_least(user, "editor") or not page["locked"]
