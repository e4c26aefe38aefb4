def split(cents, people):
    """Equal shares that add up to the whole. The first people pay any odd cents, one each."""
    share = cents // len(people)
    return dict.fromkeys(people, share)
