"""The USB cable, between the serial port and the microcontroller."""

import random

from phantommap.sim.wiretap import Wiretap

FIFO_BYTES = 256


class Noise:
    """Flips, drops or repeats bytes. The damage does not depend on how they are chunked."""

    def __init__(self, rate: float, seed: str):
        self._rate = rate
        self._random = random.Random(seed)

    def __call__(self, data: bytes) -> bytes:
        if not self._rate:
            return data
        damaged = bytearray()
        for byte in data:
            if self._random.random() < self._rate:
                flipped = byte ^ 1 << self._random.randrange(8)
                damaged.extend(self._random.choice([[flipped], [], [byte, byte]]))
            else:
                damaged.append(byte)
        return bytes(damaged)


class Usb:
    """Two queues. The port fills `to_board` and empties `to_host`."""

    def __init__(self, wiretap: Wiretap):
        self._wiretap = wiretap
        self.to_board = bytearray()
        self.to_host = bytearray()
        self.plugged = True
        self.host_reading = True
        self.port_full = False  # the operating system's buffer has filled, for want of a reader
        self.set_noise(0, 0)

    def set_noise(self, rate: float, seed: int) -> None:
        self._inward = Noise(rate, f"in {seed}")
        self._outward = Noise(rate, f"out {seed}")

    def receive(self, data: bytes) -> None:
        self.to_board += (arrived := self._inward(data))
        self._wiretap.to_board(arrived)

    def send(self, data: bytes) -> None:
        self.to_host += self._outward(data)
        self._wiretap.to_host(data)

    @property
    def draining(self) -> bool:
        return self.plugged and self.host_reading and not self.port_full

    @property
    def room(self) -> int:
        """The bytes that the board can write without waiting."""
        return FIFO_BYTES if self.draining else max(0, FIFO_BYTES - len(self.to_host))
