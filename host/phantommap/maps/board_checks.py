"""Checks a board file's keys, and that they make sense together."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from phantommap.maps.board_schema import BoardFile
from phantommap_protocol.codes import MAX_SOCKET_ACTUATORS

Document = dict[str, Any]

_UNREACHABLE_PINS = (23, 24)  # used inside the Pico
_FIRMEST_GRIP_N = 30
_SECTIONS = {"socket": ("i2c", "chips", "forces", "feedback"), "matrix": ("matrix",)}
_PLAIN_WORDS = (
    (r"Object contains unknown field", "unknown key"),
    (r"Object missing required field", "missing key"),
    (r"Invalid enum value", "no such choice as"),
    (r"`str` matching regex .*", "up to 40 letters from A to Z, digits, spaces, dots or dashes"),
    (r" \| null", ""),
    (r"`int`", "a whole number"),
    (r"`float`", "a number"),
    (r"`str`", "text"),
    (r"`bool`", "true or false"),
    (r"`array`", "a list"),
    (r"`object`", "a table"),
    (r"^Expected", "expected"),
)


def with_defaults(document: Document) -> Document:
    """The document with every default filled in. Raises ValueError for a bad key or value."""
    # All text but the name is one of a few choices, which may be typed in any letter case.
    typed = {
        key: item if key == "name" else _plain(item, str.lower) for key, item in document.items()
    }
    try:
        return _plain(msgspec.to_builtins(msgspec.convert(typed, BoardFile)))
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        for pattern, words in _PLAIN_WORDS:
            problem = re.sub(pattern, words, problem)
        raise ValueError(f"{place.rstrip('`')}: {problem}" if place else problem) from None


def _plain(value: Any, text: Callable[[str], str] = str) -> Any:
    """As TOML and JSON would give it back: no tuples, and no None."""
    if isinstance(value, dict):
        return {key: _plain(item, text) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item, text) for item in value]
    return text(value) if isinstance(value, str) else value


def problems(document: Document) -> Iterator[str]:
    """What is wrong between keys. Only the first one is sure to be meaningful."""
    kind = document["array"]["kind"]
    for owner, sections in _SECTIONS.items():
        for section in sections:
            if (section in document) != (owner == kind):
                yield f"a {kind} {'needs' if owner == kind else 'cannot have'} [{section}]"
    yield from _geometry(document["array"])
    yield from _pins(document)
    if document["supply"]["arm_mv"] < document["supply"]["release_mv"]:
        yield "supply.arm_mv is below supply.release_mv"
    if document["supply"]["arm_mv"] >= document["supply"]["battery_divider"] * 3300:
        yield "supply.arm_mv is more than the battery pin can read: raise battery_divider"
    yield from _socket(document) if kind == "socket" else _matrix(document)


def _geometry(array: Document) -> Iterator[str]:
    if len(set(array["modalities"])) < len(array["modalities"]):
        yield "array.modalities names one modality twice"
    free = "centres_mm" in array
    if free == ("shape" in array) or free == ("pitch_mm" in array):
        yield "[array] needs either shape and pitch_mm, or centres_mm"
    size, contact = array["size_mm"], array["contact_mm"]
    if free:
        for actuator, centre in enumerate(array["centres_mm"]):
            if any(centre[axis] > size[axis] for axis in (0, 1)):
                yield f"array.centres_mm puts actuator {actuator} outside size_mm"
        for (one, here), (other, there) in itertools.combinations(
            enumerate(array["centres_mm"]), 2
        ):
            if all(abs(here[axis] - there[axis]) < contact[axis] - 1e-6 for axis in (0, 1)):
                yield f"array.centres_mm makes actuators {one} and {other} overlap"
        return
    for axis, count in enumerate(reversed(array["shape"])):
        if count > 1 and array["pitch_mm"][axis] < contact[axis]:
            yield "array.pitch_mm is smaller than contact_mm, so the contacts overlap"
        if (count - 1) * array["pitch_mm"][axis] + contact[axis] > size[axis] + 1e-6:
            yield "array.shape (rows, columns) at pitch_mm does not fit size_mm (width, height)"


def _pins(document: Document) -> Iterator[str]:
    forces = document.get("forces", {})
    tables = {name: document.get(name, {}) for name in ("i2c", "matrix", "supply")}
    tables |= {f"chips[{index}]": chip for index, chip in enumerate(document.get("chips", ()))}
    tables |= {f"forces.{name}": forces.get(name, {}) for name in ("fsr", "hand")}
    pins = {f"pins.{key}": pin for key, pin in document["pins"].items()}
    for name, table in tables.items():
        pins |= {f"{name}.{key}": pin for key, pin in table.items() if key.endswith("_pin")}
        pins |= {f"{name}.select_pins[{i}]": p for i, p in enumerate(table.get("select_pins", ()))}
    users: dict[int, str] = {}
    for key, pin in pins.items():
        if pin in _UNREACHABLE_PINS or (pin == 25 and key != "pins.led"):
            yield f"{key}: GP{pin} is not on the Pico's header"
        if users.setdefault(pin, key) != key:
            yield f"{users[pin]} and {key} are both GP{pin}"
    # The RP2040 offers each function on every second or fourth pin, with its partner beside it.
    for first, second, step, offset, block, example in (
        ("i2c.sda_pin", "i2c.scl_pin", 2, 0, 2, "4 and 5"),
        ("matrix.clock_pin", "matrix.data_pin", 4, 2, 8, "18 and 19"),
        ("forces.hand.tx_pin", "forces.hand.rx_pin", 4, 0, 4, "0 and 1"),
    ):
        if first in pins and (
            pins[first] % step != offset
            or pins[second] % step != offset + 1
            or pins[first] // block != pins[second] // block
        ):
            yield f"{first} and {second} are not such a pair on the Pico, as {example} are"


def _matrix(document: Document) -> Iterator[str]:
    array, supply = document["array"], document["supply"]
    if array["modalities"] != ["vibration"] or "shape" not in array:
        yield 'a matrix needs array.shape, and modalities = ["vibration"]'
    height, width = document["matrix"]["largest_site"]
    if height * width * supply["vibrator_ma"] > supply["budget_ma"]:
        yield "matrix.largest_site draws more than supply.budget_ma"


def _socket(document: Document) -> Iterator[str]:
    array, chips, limits = document["array"], document["chips"], document["limits"]
    rows, cols = array.get("shape") or (1, len(array["centres_mm"]))
    count = rows * cols
    if count > MAX_SOCKET_ACTUATORS:
        yield f"a socket has at most {MAX_SOCKET_ACTUATORS} actuators, and this has {count}"
    if len({chip["address"] for chip in chips}) < len(chips):
        yield "two chips have the same address"
    for index, chip in enumerate(chips):
        if chip["modality"] not in array["modalities"]:
            yield f"chips[{index}].modality is not among array.modalities"
        if max(chip["actuators"]) >= count:
            yield f"chips[{index}].actuators: they count from 0, so the last is {count - 1}"
    for modality in array["modalities"]:
        wired = [a for chip in chips if chip["modality"] == modality for a in chip["actuators"]]
        for actuator in range(count):
            if (channels := wired.count(actuator)) != 1:
                yield f"actuator {actuator} needs one {modality} channel, and has {channels}"
    supply = document["supply"]
    vibrators_ma = count * supply["vibrator_ma"] * ("vibration" in array["modalities"])
    least_ma = vibrators_ma + supply["servo_ma"] * ("pressure" in array["modalities"])
    if supply["budget_ma"] < least_ma:
        yield f"supply.budget_ma must be at least {least_ma}, for one servo and any vibrators"
    if limits["pulse_us"][0] >= limits["pulse_us"][1]:
        yield "limits.pulse_us must give the shorter pulse first"
    if limits["blank_level"] > limits["default_level"]:
        yield "limits.blank_level is above limits.default_level"
    forces, feedback = document["forces"], document["feedback"]
    needed = {"fsr": "fsr", "ability-hand": "hand"}.get(forces["source"])
    if needed and needed not in forces:
        yield f'forces.source = "{forces["source"]}" needs [forces.{needed}]'
    if "fsr" in forces and len(set(forces["fsr"]["channels"])) < 5:
        yield "forces.fsr.channels names one channel twice"
    fsr = forces.get("fsr")
    # The firmware takes an FSR of under a fortieth of its divider for a short circuit.
    if fsr and fsr["ohms_at_1_n"] / _FIRMEST_GRIP_N < fsr["divider_ohms"] / 40:
        yield "forces.fsr.divider_ohms is so high that a firm grip would read as a short circuit"
    if feedback["full_scale_mn"] < 2 * feedback["dead_band_mn"]:
        yield "feedback.full_scale_mn must be at least twice feedback.dead_band_mn"
    longest_ms = max(feedback["hold_ms"], limits["longest_stimulus_ms"]) + feedback["fade_ms"]
    if limits["longest_press_ms"] < longest_ms + limits["travel_ms"]:
        yield "limits.longest_press_ms must exceed a hold or a stimulus, with its fade and travel"
