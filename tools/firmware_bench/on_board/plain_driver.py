"""The feedback tick as one would first write it: floats, and one I2C write per channel.

It does the firmware's work for each finger, and writes only channels that changed. It leaves out
the supply budget, the duty limit and the checks on the sensors, which is in its favour.
"""

import math
import struct
from time import sleep_us, ticks_diff, ticks_ms

from machine import ADC, I2C, Pin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from phantommap_firmware.controller import Controller
    from phantommap_firmware.port import Port


class PlainDriver:
    def __init__(self, board: "dict[str, Any]", controller: "Controller") -> None:
        self.fsr, self.tuning = board["forces"]["fsr"], board["feedback"]
        wires = board["i2c"]
        sda, scl = Pin(wires["sda_pin"]), Pin(wires["scl_pin"])
        self.i2c = I2C(0, sda=sda, scl=scl, freq=wires["frequency_hz"])
        self.adc = ADC(Pin(self.fsr["adc_pin"]))
        self.selects = [Pin(pin, Pin.OUT) for pin in self.fsr["select_pins"]]
        profile, socket = controller.profiles.current, controller.socket
        assert profile and socket
        self.outputs = []
        for chip in board["chips"]:
            is_cue = chip["modality"] == "vibration"
            for channel, actuator in enumerate(chip["actuators"]):
                ends = (0, 4095) if is_cue else socket.stroke(*socket.trims[actuator] or (0, 0))
                levels = profile.level_range(is_cue, actuator, 0)
                finger = profile.fingers[actuator] - 1
                self.outputs.append(
                    (chip["address"], channel, finger, is_cue, levels, ends or (0, 0))
                )
        self.counts = [-1] * len(self.outputs)
        self.anchors = [0.0] * 5
        self.held_since = [0] * 5
        self.cued_at = [0] * 5

    def force_mn(self, finger: int) -> float:
        for line, pin in enumerate(self.selects):
            pin(self.fsr["channels"][finger] >> line & 1)
        sleep_us(self.fsr["settle_us"])
        share = self.adc.read_u16() / 65536
        return 1000 * self.fsr["ohms_at_1_n"] / self.fsr["divider_ohms"] * share / (1 - share)

    def tick(self, controller: "Controller", port: "Port") -> None:
        port.serve(0)
        tuning, now = self.tuning, ticks_ms()
        shares, gains, cues = [], [], []
        for finger in range(5):
            force = self.force_mn(finger)
            if force < tuning["dead_band_mn"]:
                force = 0.0
            anchor = self.anchors[finger]
            if bool(force) != bool(anchor):
                self.cued_at[finger] = now
            if abs(force - anchor) > anchor * tuning["change_percent"] / 100:
                self.anchors[finger], self.held_since[finger] = force, now
            late_ms = ticks_diff(now, self.held_since[finger]) - tuning["hold_ms"]
            gains.append(max(0.0, min(1.0, 1 - late_ms / tuning["fade_ms"])) if force else 0.0)
            span = math.log(tuning["full_scale_mn"] / tuning["dead_band_mn"])
            shares.append(min(1.0, math.log(max(1.0, force / tuning["dead_band_mn"])) / span))
            cues.append(float(ticks_diff(now, self.cued_at[finger]) < tuning["cue_ms"]))
        for index, (address, channel, finger, is_cue, levels, ends) in enumerate(self.outputs):
            faintest, strongest = levels
            if is_cue:
                level = strongest * cues[finger]
            else:
                level = (faintest + (strongest - faintest) * shares[finger]) * gains[finger]
            count = int(ends[0] + (ends[1] - ends[0]) * level / 1000)
            if count != self.counts[index]:
                self.counts[index] = count
                self.i2c.writeto(address, struct.pack("<BHH", 6 + 4 * channel, 0, count or 0x1000))
        controller.supply.is_sagging()
        controller.panel.arm.is_up()
        controller.system.feed_watchdog()
