def split(turns, limit):
    sizes = [len(question) + len(answer) for question, answer in turns]
    cut = 0
    while cut < len(turns) - 1 and sum(sizes[cut:]) > limit:
        cut += 1
    return turns[:cut], turns[cut:]
