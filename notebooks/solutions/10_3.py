def hand_over(propose, passes, objection_to, rounds):
    objection = None
    for _ in range(rounds):
        patch = propose(objection)
        objection = objection_to(patch) if passes(patch) else "The tests fail."
        if objection is None:
            return patch
    return None
