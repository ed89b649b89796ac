"""The cells of an array that lie on painful skin."""


class Masks:
    def __init__(self) -> None:
        self._rows: dict[int, int] = {}  # a bit per column

    def add(self, row: int, col: int, height: int, width: int) -> None:
        bits = (1 << width) - 1 << col
        for line in range(row, row + height):
            self._rows[line] = self._rows.get(line, 0) | bits

    def remove(self, row: int, col: int, height: int, width: int) -> None:
        bits = (1 << width) - 1 << col
        for line in range(row, row + height):
            self._rows[line] = self._rows.get(line, 0) & ~bits

    def touches(self, row: int, col: int, height: int, width: int) -> bool:
        bits, touched = (1 << width) - 1 << col, 0
        for line in range(row, row + height):
            touched |= self._rows.get(line, 0) & bits
        return touched != 0
