def first_change(before, after):
    for index, message in enumerate(before):
        if index == len(after) or after[index] != message:
            return index
    return None
