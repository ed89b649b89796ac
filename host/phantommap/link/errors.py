"""The ways in which talking to a board fails."""

from phantommap.errors import PhantomMapError


class LinkError(PhantomMapError):
    """Anything that went wrong between the host and a board."""


class PortBusy(LinkError):
    """Another program holds the port."""


class Disconnected(LinkError):
    """The port has gone, or never was there."""


class NoReply(LinkError):
    """The port is open, but the firmware does not answer."""


class NoFirmware(LinkError):
    """MicroPython's prompt answers, in place of the firmware."""


class Refused(LinkError):
    """The board did not carry out a request. `code` is a `Refusal`, which explains `detail`."""

    def __init__(self, message: str, code: int, detail: int):
        super().__init__(message)
        self.code = code
        self.detail = detail
