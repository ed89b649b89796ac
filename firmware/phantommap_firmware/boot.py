"""The first thing to run. After a reset the chips hold their last values, and servos may press."""

from time import sleep_ms

from phantommap_firmware import storage, wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from phantommap_firmware.arrays.matrix import Matrix
    from phantommap_firmware.arrays.socket import Socket

_released: "Socket | Matrix | None" = None


def release() -> "Socket | Matrix":
    """Release the array, once per boot."""
    global _released
    if _released is None:
        array = wiring.array(storage.config())
        while not array.released:
            sleep_ms(5)
            array.update()  # type: ignore[union-attr]  # a matrix is released at once
        _released = array
    return _released
