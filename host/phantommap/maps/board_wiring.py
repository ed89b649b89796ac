"""Where each part of a board is connected, in words."""

from phantommap.maps.board import Board
from phantommap.maps.board_schema import Chip

WE16_WARNING = (
    "The Ability Hand's UART needs We16, which ends its I2C. A wearer who controls the hand "
    "through Coapt, or with the IO board's taps, loses that control."
)
_REGISTER_BITS = 8


def chip_of(board: Board, modality: str, actuator: int) -> Chip:
    """What drives one of a socket's actuators."""
    return next(c for c in board.chips if c.modality == modality and actuator in c.actuators)


def chip_wiring(chip: Chip) -> str:
    if chip.pins:
        return ", ".join(f"GP{pin}" for pin in chip.pins)
    return f"{'PCA9685' if chip.driver == 'pca9685' else 'TCA9548A'} {chip.address:#04x}"


def actuator_name(modality: str, actuator: int) -> str:
    return f"{'servo' if modality == 'pressure' else 'motor'} {actuator}"


def actuator_wiring(board: Board, modality: str, actuator: int) -> str:
    if board.is_matrix:
        row, col = divmod(actuator, board.shape[1])
        return f"{line_wiring('row', row)} and {line_wiring('column', col)}"
    chip = chip_of(board, modality, actuator)
    channel = chip.actuators.index(actuator)
    return f"GP{chip.pins[channel]}" if chip.pins else f"{chip_wiring(chip)} channel {channel}"


def line_wiring(axis: str, number: int) -> str:
    return "{} register {} output Q{}".format(axis, *divmod(number, _REGISTER_BITS))


def button_pins(board: Board) -> dict[str, int]:
    """By name, in the order of their bits in the status. A matrix has no strength to set."""
    if board.is_matrix or board.pins.strength_button is None:
        return {"arm": board.pins.arm_button}
    return {"arm": board.pins.arm_button, "strength": board.pins.strength_button}


def sensor_wiring(board: Board) -> dict[int, str]:
    """By finger, for those that have a sensor."""
    source, fsr, hand = board.forces.source, board.forces.fsr, board.forces.hand
    places = []
    if source == "fsr" and fsr:
        places = [f"74HC4067 channel {channel}" for channel in fsr.channels or ()]
        places += [f"GP{pin}" for pin in fsr.adc_pins or ()]
    elif source == "ability-hand" and hand:
        places = [f"the Ability Hand on GP{hand.tx_pin} and GP{hand.rx_pin}"] * 5
    return dict(enumerate(places, 1))
