"""What reaches the skin."""

from dataclasses import dataclass

from phantommap.maps.geometry import Patch


@dataclass(frozen=True)
class Contact:
    """One unbroken touch."""

    patch: Patch  # in the array's millimetres
    modality: str
    level: int  # the peak, in thousandths of the actuator's maximum
    duration_s: float
    start_s: float
    actuator: int | None = None  # None on a matrix, where a touch covers several
