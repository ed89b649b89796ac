"""The buttons and the LED."""

from phantommap_protocol.codes import Cause, Mode
from phantommap_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import Pin

HOLD_MS = 1500
_BOUNCE_MS = const(50)
_BLINK_MS = const(400)
_PAUSE_BLINKS = const(4)


def blinks(cause: int) -> int:
    """How often the LED blinks between pauses while the board is idle."""
    return max(1, cause - Cause.HOST + 1)


class Button:
    """Times presses. One counts only if the button was up before it, so a stuck one never does."""

    def __init__(self, pin: "Callable[[], int]") -> None:
        self.is_up = pin
        self._up_ms = 0
        self.held_ms = 0  # 0 unless a press that counts is under way
        self.excused = False  # the press that armed feedback, and its bounces, do not stop it

    def update(self, elapsed_ms: int) -> None:
        if self.is_up():
            self._up_ms = min(_BOUNCE_MS, self._up_ms + elapsed_ms)
            self.held_ms = 0
            if self._up_ms == _BOUNCE_MS:
                self.excused = False
        elif self.held_ms:
            self.held_ms += elapsed_ms
        elif self._up_ms == _BOUNCE_MS:
            self.held_ms = 1
        else:
            self._up_ms = 0

    def spend(self) -> None:
        """This press has had its effect, and gets no other."""
        self._up_ms = 0
        self.held_ms = 0


class Panel:
    def __init__(self, arm: "Pin", strength: "Pin | None", led: "Pin") -> None:
        self.arm = Button(arm)
        self.strength = Button(strength or (lambda: 1))
        self._led = led
        self._lit = False
        self._phase_ms = 0
        led(0)  # on a W this starts the radio, which takes longer than the watchdog would allow

    def show(self, mode: int, cause: int, sensor_failed: bool, elapsed_ms: int) -> None:
        count = blinks(cause) if mode == Mode.IDLE else 1
        self._phase_ms = (self._phase_ms + elapsed_ms) % ((count + _PAUSE_BLINKS) * _BLINK_MS)
        flash = self._phase_ms % _BLINK_MS < _BLINK_MS // 2
        counted = flash and self._phase_ms < count * _BLINK_MS
        lit = flash
        if mode == Mode.IDLE:
            lit = counted
        elif mode == Mode.FEEDBACK:
            lit = not (sensor_failed and counted)
        if lit != self._lit:  # on a W, each write is a transfer to the radio
            self._lit = lit
            self._led(lit)
