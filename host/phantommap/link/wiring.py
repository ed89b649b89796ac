"""Where each part of a board is connected, in the words of a fault report."""

from phantommap.maps.board import Board

_REGISTER_BITS = 8


def chip_of(board: Board, modality: str, actuator: int) -> tuple[int, int]:
    """The I2C address and the channel that drive one of a socket's actuators."""
    return next(
        (chip["address"], chip["actuators"].index(actuator))
        for chip in board.document["chips"]
        if chip["modality"] == modality and actuator in chip["actuators"]
    )


def actuator_name(modality: str, actuator: int) -> str:
    return f"{'servo' if modality == 'pressure' else 'motor'} {actuator}"


def actuator_wiring(board: Board, modality: str, actuator: int) -> str:
    if board.is_matrix:
        row, col = divmod(actuator, board.shape[1])
        return f"{line_wiring('row', row)} and {line_wiring('column', col)}"
    return "PCA9685 {:#04x} channel {}".format(*chip_of(board, modality, actuator))


def line_wiring(axis: str, number: int) -> str:
    return "{} register {} output Q{}".format(axis, *divmod(number, _REGISTER_BITS))


def sensor_wiring(board: Board, finger: int) -> str:
    forces = board.document["forces"]
    if forces["source"] == "fsr":
        return f"74HC4067 channel {forces['fsr']['channels'][finger - 1]}"
    return "the Ability Hand on GP{tx_pin} and GP{rx_pin}".format_map(forces["hand"])
