"""The first thing to run. After a reset the chips hold their last values, and servos may press."""

import json
from time import sleep_ms

from phantommap_firmware import storage, wiring
from phantommap_protocol.records import CONFIG_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from phantommap_firmware.arrays.matrix import Matrix
    from phantommap_firmware.arrays.socket import Socket

_STEP_MS = 5
_released: "tuple[dict[str, Any], Socket | Matrix] | None" = None


def release() -> "tuple[dict[str, Any], Socket | Matrix]":
    """Release the array, once per boot. Returns the configuration and the array."""
    global _released
    if _released is None:
        config = json.loads(storage.read(CONFIG_FILE))
        array = wiring.array(config)
        while not array.released:
            sleep_ms(_STEP_MS)
            array.update(_STEP_MS)
        _released = config, array
    return _released
