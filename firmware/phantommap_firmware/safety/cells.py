"""Sets of an array's cells, for pain masks and for finding overlaps."""


class Cells:
    def __init__(self) -> None:
        self._rows: dict[int, int] = {}  # a bit per column

    def add(self, row: int, col: int, height: int, width: int) -> None:
        bits = (1 << width) - 1 << col
        for line in range(row, row + height):
            self._rows[line] = self._rows.get(line, 0) | bits

    def touches(self, row: int, col: int, height: int, width: int) -> bool:
        bits = (1 << width) - 1 << col
        return bool(self._rows) and any(
            self._rows.get(line, 0) & bits for line in range(row, row + height)
        )
