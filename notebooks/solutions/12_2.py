def wins(first, second):
    shared = first.keys() & second.keys()
    only_first = sum(first[task] and not second[task] for task in shared)
    only_second = sum(second[task] and not first[task] for task in shared)
    return only_first, only_second
