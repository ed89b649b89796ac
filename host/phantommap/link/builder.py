"""Whoever trims and tests a board. Both move actuators beyond any wearer's limits."""

from contextlib import AbstractContextManager
from typing import Protocol

from phantommap.errors import PhantomMapError
from phantommap.link.device import Device


class Builder(Protocol):
    def confirms(self, question: str) -> bool:
        """True only for a plain yes."""

    def noticed(self, question: str) -> bool | None:
        """Whether the actuator that was just driven did move. None if nobody answers."""

    def pressing(self, what: int | str) -> AbstractContextManager[None]:
        """Press a fingertip, by its number, or a button, by its name, while this lasts."""


def confirm_off_limb(device: Device, builder: Builder) -> None:
    if not builder.confirms(
        f"This moves the actuators of {device.name} at {device.port} with no regard for comfort "
        "or pain.\nIs the array off the limb?"
    ):
        raise PhantomMapError(
            "Nothing was moved. Take the array off the limb, run the command again and answer yes."
        )
