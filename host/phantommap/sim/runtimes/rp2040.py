"""Real Pico MicroPython on an emulated RP2040, at 125 MHz.

This reaches into rp2040py's private attributes, which is why its version is pinned.
"""

import struct
from collections import deque
from pathlib import Path
from typing import Any

from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.device.load_flash import load_uf2
from rp2040py.memory_map import FLASH_START_ADDRESS
from rp2040py.peripherals import ssi, watchdog
from rp2040py.rp2040 import RP2040
from rp2040py.simulator import Simulator
from rp2040py.usb.cdc import TX_FIFO_SIZE, USBCDC
from rp2040py.utils.logging import ConsoleLogger, LogLevel

from phantommap.errors import PhantomMapError
from phantommap.sim.bench import Bench
from phantommap.sim.chips import flash
from phantommap.sim.runtimes.rp2040_wires import Transfer, Wires

FILES_START = 2 * 1024 * 1024 - flash.SIZE_BYTES  # the end of the Pico's 2 MB
UF2_HEAD = struct.Struct("<4s24xI")
RP2040_FAMILY = 0xE48BFF56


class Rp2040Runtime:
    """For measurements, `mcu` is rp2040py's chip and `transfers` the latest I2C traffic."""

    mcu: Any
    architecture: str | None = "armv6m"

    def __init__(self, bench: Bench, uf2: Path):
        with uf2.open("rb") as file:
            head = file.read(UF2_HEAD.size).ljust(UF2_HEAD.size)
        if UF2_HEAD.unpack(head) != (b"UF2\n", RP2040_FAMILY):
            raise PhantomMapError(
                f"{uf2} is not a UF2 image for the RP2040. Give MicroPython's RPI_PICO image."
            )
        self.bench = bench
        self.transfers: deque[Transfer] = deque(maxlen=10_000)
        self._uf2 = uf2

    @property
    def now_ns(self) -> float:
        """The bench's time, to the cycle."""
        return self._wires.now_ns()

    @property
    def booted(self) -> bool:
        return self._cdc._initialized and (self._feeds > 3 or self._bare)

    def start(self) -> None:
        mcu = self.mcu = RP2040()
        mcu.logger = ConsoleLogger(LogLevel.ERROR)
        mcu.load_bootrom(BOOTROM_B1)
        try:
            load_uf2(self._uf2, mcu)
        except ValueError as error:
            raise PhantomMapError(f"{self._uf2} is damaged. Download it again.") from error
        mcu.flash[FILES_START : FILES_START + flash.SIZE_BYTES] = self.bench.flash.memory[:]
        self._bare = "main.py" not in self.bench.flash.list_files()
        self._engine = Simulator(rp2040=mcu)
        self._pause = mcu.clock.create_alarm(self._engine.stop)
        self._wires = Wires(mcu, self.bench, self.transfers)
        self._connect_usb()
        self._connect_flash()
        self._connect_watchdog()
        self._begin()

    def stop(self) -> None:
        """Nothing runs between calls."""

    def run_until(self, time_us: int) -> None:
        clock = self.mcu.clock
        while self.bench.powered and (left_ns := time_us * 1000 - self.now_ns) > 0:
            if self._hung:
                clock.tick(min(left_ns, 1e6))
                continue
            self._pass_input()
            self._pause.schedule(min(left_ns, 1e6) if self.bench.usb.to_board else left_ns)
            self._engine.stopped = False
            while not self._engine.stopped:
                self._engine._execute_batch()
        self._wires.sync()

    def hang(self) -> None:
        self._hung = True

    def jump_ticks(self, microseconds: int) -> None:
        self.mcu.timer._epoch_nanos -= microseconds * 1000

    def _begin(self) -> None:
        self._hung = False
        self._feeds = 0
        self._wires.pass_inputs()
        self.mcu.core.pc = FLASH_START_ADDRESS

    def _connect_watchdog(self) -> None:
        dog = self.mcu.watchdog
        write = dog.write_uint32

        def count_feeds(offset: int, value: int) -> None:
            self._feeds += offset == watchdog.LOAD
            write(offset, value)

        def bite() -> None:
            self._wires.sync()
            self.mcu.enter_reset(from_watchdog=True)
            write(watchdog.CTRL, 0)
            self.bench.reset_microcontroller()
            self._begin()

        dog.write_uint32, dog.on_watchdog_trigger = count_feeds, bite

    def _connect_usb(self) -> None:
        controller = self.mcu.usb_ctrl
        cdc = self._cdc = USBCDC(controller)
        self._answer_read, enable = controller.on_endpoint_read, controller.on_usb_enabled
        self._held_read: tuple[int, int] | None = None

        def read(endpoint: int, size: int) -> None:
            # Answered at once, idle reads would flood the chip with empty packets.
            if endpoint == cdc._out_endpoint and cdc.tx_fifo.empty:
                self._held_read = endpoint, size
            else:
                self._answer_read(endpoint, size)

        def enabled() -> None:
            self._held_read = None
            enable()

        controller.on_endpoint_read, controller.on_usb_enabled = read, enabled
        cdc.on_serial_data = lambda data: self.bench.usb.send(bytes(data))

    def _pass_input(self) -> None:
        arrived, cdc = self.bench.usb.to_board, self._cdc
        if not cdc._initialized:
            arrived.clear()  # USB starts after boot.py
        if not arrived:
            return
        room = TX_FIFO_SIZE - cdc.tx_fifo.item_count
        for byte in arrived[:room]:
            cdc.send_serial_byte(byte)
        del arrived[:room]
        if self._held_read:
            held, self._held_read = self._held_read, None
            self._answer_read(*held)

    def _connect_flash(self) -> None:
        port, chip = self.mcu.ssi, self.bench.flash
        apply = port._apply_command

        def mirror() -> None:
            command = bytes(port._tx_buffer)
            apply()
            address = int.from_bytes(command[1:4]) - FILES_START
            if not 0 <= address < flash.SIZE_BYTES or not self.bench.powered:
                return
            self._wires.sync()
            if command[0] == ssi.CMD_PAGE_PROGRAM:
                survived, duration_us = chip.program(address, command[4:]), flash.PROGRAM_US
            elif command[0] == ssi.CMD_SECTOR_ERASE:
                survived, duration_us = chip.erase(address), flash.ERASE_US
            else:
                return
            if survived:
                self.mcu.clock.tick(duration_us * 1000)
            else:
                self.bench.power_off()
                self._engine.stop()

        port._apply_command = mirror
