def empty_hall(rows, seats):
    return [[None] * seats] * rows


def locate(label):
    """The row and the seat for a label such as B7, both counted from zero."""
    return ord(label[0].upper()) - ord("A"), int(label[1:]) - 1
