"""Find a phantom hand map, fit a socket's actuators to it, and run the socket."""

import lazy_loader

# The names in __init__.pyi, loaded on first use so that `phantommap stop` never waits for numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
