"""Everything about a simulated board that does not go through its serial port.

A host imports this to find out whether a port is simulated, so it imports nothing heavy.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from phantommap.sim.channel import Channel
from phantommap.sim.contact import Contact

if TYPE_CHECKING:
    from phantommap.sim.simulator import Simulator

__all__ = ["Contact", "Control", "find_control"]

Method = TypeVar("Method", bound=Callable[..., Any])
SensorFault = Literal["stuck", "open", "noisy", "drifting", "slow"]
MotorFault = Literal["open", "short", "hot", "loose", "silent"]


def find_control(port: str) -> "Control | None":
    """The control of a port that one of this user's processes simulates."""
    try:
        return Control(Channel(port))
    except OSError:
        return None


def _action(method: Method) -> Method:
    """Run a method where the simulator is, while the firmware stands still."""

    @functools.wraps(method)
    def call(self: "Control", *arguments: Any, **options: Any) -> Any:
        if isinstance(self._target, Channel):
            return self._target.call(method.__name__, arguments, options)
        with self._target.lock:
            return method(self, *arguments, **options)

    return cast(Method, call)


class Control:
    """Skin, forces, buttons, power, time and faults.

    From the first use of the clock until `close`, simulated time moves only in `sleep`.
    """

    def __init__(self, target: "Simulator | Channel"):
        self._target = target
        self._simulator = cast("Simulator", target)  # as it is inside an action

    def __enter__(self) -> "Control":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if isinstance(self._target, Channel):
            self._target.close()
            return
        with self._target.lock:
            self._target.holders.discard(self)
            self._target.followers.discard(self)

    # Time

    @property
    def clock(self) -> "Control":
        return self

    @_action
    def now_s(self) -> float:
        self._simulator.holders.add(self)
        return self._simulator.bench.time.now_us / 1e6

    @_action
    def sleep(self, seconds: float) -> None:
        """The board reads what was written to the port, runs, and puts its replies there."""
        self._simulator.holders.add(self)
        self._simulator.sleep(seconds)

    @contextmanager
    def real_time(self) -> Iterator[None]:
        """Let the board follow the wall clock, for a program or a person who cannot step it."""
        before = self._follow_wall_clock(True)
        try:
            yield
        finally:
            self._follow_wall_clock(before)

    @_action
    def _follow_wall_clock(self, follow: bool) -> bool:
        followers = self._simulator.followers
        before = self in followers
        (followers.add if follow else followers.discard)(self)
        return before

    @_action
    def jump_clock(self, seconds: float) -> None:
        """Move the board's tick counters on, without running it."""
        self._simulator.runtime.jump_ticks(round(seconds * 1e6))

    # The wearer

    @_action
    def take_contacts(self) -> list[Contact]:
        """What has touched the skin since the last call, touches still going on included."""
        return self._simulator.bench.skin.take()

    @_action
    def touching(self) -> list[Contact]:
        """What touches the skin now, at its present level."""
        return self._simulator.bench.skin.touching()

    @_action
    def set_force(self, finger: int, newtons: float) -> None:
        """Press a fingertip of the prosthesis, from 1 for the thumb."""
        self._simulator.bench.fingertips.press(finger, newtons)

    @_action
    def set_forces(self, newtons: Sequence[float]) -> None:
        """Press all five, thumb first."""
        for finger, force in enumerate(newtons, 1):
            self.set_force(finger, force)

    @_action
    def set_button(self, name: str, down: bool) -> None:
        self._simulator.bench.set_button(name, down)

    def press_button(self, name: str = "arm", seconds: float = 0.1) -> None:
        """Hold a button for that long, and give the board a moment to see it let go."""
        self.set_button(name, True)
        self.sleep(seconds)
        self.set_button(name, False)
        self.sleep(0.1)

    @_action
    def led(self) -> bool:
        return self._simulator.bench.led

    # Power

    @_action
    def set_battery(self, volts: float) -> None:
        self._simulator.set_battery(volts)

    @_action
    def power_off(self) -> None:
        self._simulator.power_off()

    @_action
    def power_on(self) -> None:
        """Switch on, and run until the board has booted."""
        self._simulator.power_on()

    @_action
    def power_cycle(self) -> None:
        self.power_off()
        self.power_on()

    @_action
    def powered(self) -> bool:
        return self._simulator.bench.powered

    # Flash

    @_action
    def files(self) -> list[str]:
        return self._simulator.bench.flash.list_files()

    @_action
    def read_file(self, path: str) -> bytes:
        return self._simulator.bench.flash.read_file(path)

    @_action
    def write_file(self, path: str, data: bytes) -> None:
        """The board is switched off for this, and on again if it was on."""
        with self._simulator.switched_off():
            self._simulator.bench.flash.write_files({path: data})

    @_action
    def flash_operations(self) -> int:
        """Pages programmed and blocks erased, since the simulator started."""
        return self._simulator.bench.flash.operations

    @_action
    def cut_power_at_flash_operation(self, count: int) -> None:
        """Leave the operation half done, counting the next as 1. The board stays off."""
        self._simulator.bench.flash.cut_at = self.flash_operations() + count

    # Faults of the board

    @_action
    def hang(self) -> None:
        """The controller executes nothing more. Its watchdog and the chips run on."""
        self._simulator.hang()

    @_action
    def reset(self) -> None:
        """Pull the controller's reset pin. The chips run on."""
        self._simulator.reset()

    @_action
    def set_i2c_fault(self, address: int, fault: Literal["nack", "stuck"] | None) -> None:
        """A chip stops acknowledging, or holds SDA low until it is clocked free."""
        self._simulator.bench.set_i2c_fault(address, fault)

    @_action
    def set_oscillators(self, mhz: float) -> None:
        """Change the PWM chips' speed after the servos were trimmed."""
        self._simulator.bench.set_oscillators(mhz)

    @_action
    def brown_out(self, address: int) -> None:
        """A chip, or a switch with all behind it, falls back to its power-on registers."""
        self._simulator.bench.brown_out(address)

    @_action
    def set_motor_fault(self, actuator: int, fault: MotorFault | None) -> None:
        """Any motor can be open. The other faults are those of a motor on a DRV2605L."""
        self._simulator.bench.set_motor_fault(actuator, fault)

    @_action
    def set_sensor_fault(self, finger: int, fault: SensorFault | None) -> None:
        self._simulator.bench.fingertips.set_fault(finger, fault)

    @_action
    def set_hand_connected(self, connected: bool) -> None:
        """Plug or pull the cable to the Ability Hand."""
        self._simulator.bench.hand.connected = connected

    @_action
    def disconnect_actuator(self, actuator: int, modality: str) -> None:
        self._simulator.bench.array.disconnect(actuator, modality)

    # Faults of the link

    @_action
    def set_link_noise(self, rate: float, seed: int = 0) -> None:
        """Damage this share of the bytes, both ways."""
        self._simulator.bench.usb.set_noise(rate, seed)

    @_action
    def set_host_reading(self, reading: bool) -> None:
        """While False, the port stays open and nothing is taken from the board."""
        self._simulator.bench.usb.host_reading = reading

    @_action
    def unplug(self) -> None:
        """Pull the USB cable. The board runs on from its battery."""
        self._simulator.unplug()

    @_action
    def plug(self) -> str:
        """Put the cable back. Returns the port's name, which has changed."""
        return self._simulator.plug()

    @_action
    def port(self) -> str | None:
        """None while unplugged."""
        return self._simulator.port.name if self._simulator.bench.usb.plugged else None
