"""Find a phantom hand map, fit a socket's actuators to it, and run the socket."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phantommap.errors import PhantomMapError
    from phantommap.fitting.layout import layout
    from phantommap.learn.calibration import Calibration
    from phantommap.learn.questions import Estimate, Probe, Surface
    from phantommap.maps.geometry import Grid, Site
    from phantommap.maps.limb import Limb

__all__ = [
    "Calibration",
    "Estimate",
    "Grid",
    "Limb",
    "PhantomMapError",
    "Probe",
    "Site",
    "Surface",
    "layout",
]

_HOMES = {
    "Calibration": "learn.calibration",
    "Estimate": "learn.questions",
    "Grid": "maps.geometry",
    "Limb": "maps.limb",
    "PhantomMapError": "errors",
    "layout": "fitting.layout",
    "Probe": "learn.questions",
    "Site": "maps.geometry",
    "Surface": "learn.questions",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `phantommap stop` never waits for numpy.
    if name not in _HOMES:
        raise AttributeError(f"module 'phantommap' has no attribute {name!r}")
    return getattr(import_module(f"phantommap.{_HOMES[name]}"), name)
