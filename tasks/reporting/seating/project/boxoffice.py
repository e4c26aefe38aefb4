from hall import empty_hall, locate


class Showing:
    def __init__(self, rows, seats):
        self.hall = empty_hall(rows, seats)

    def sell(self, label, customer):
        row, seat = locate(label)
        if self.hall[row][seat] is not None:
            raise ValueError(f"{label} is sold")
        self.hall[row][seat] = customer

    def free_seats(self):
        return sum(row.count(None) for row in self.hall)
