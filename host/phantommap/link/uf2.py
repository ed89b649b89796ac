"""Installs MicroPython on a Pico in bootloader mode, where it shows itself as a USB drive."""

import os
import struct
from contextlib import suppress
from glob import glob
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from phantommap.link.errors import LinkError
from phantommap.maps.board_microcontrollers import MICROCONTROLLERS, PROCESSORS, Processor

BLOCK = struct.Struct("<8I476sI")
MAGIC = (0x0A324655, 0x9E5D5157, 0x0AB16F30)
MAX_BYTES = 32 << 20  # a block carries 256 bytes, and the chip addresses 16 MB of flash

MOUNT_POINTS = ("/media/*", "/media/*/*", "/run/media/*/*", "/mnt/*", "/Volumes/*")
DOWNLOAD = (
    "Download your board's from https://micropython.org/download/, where they are called "
    f"{', '.join(each.build for each in MICROCONTROLLERS.values())}."
)


class Image(NamedTuple):
    data: bytes
    processor: Processor


def read_image(path: Path) -> Image:
    """The bootloader ignores what it cannot use and says nothing, so the file is checked here."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    whole = data and len(data) % BLOCK.size == 0
    blocks = list(BLOCK.iter_unpack(data)) if whole else []
    if not blocks or any((block[0], block[1], block[-1]) != MAGIC for block in blocks):
        raise LinkError(f"{path} is not a UF2 image, or is damaged. {DOWNLOAD}")
    for processor in PROCESSORS:
        # An RP2350's image may start with a block of another family, for an erratum.
        if counts := [n for *_, n, family, _, _ in blocks if family == processor.uf2_family]:
            if len(counts) < counts[0]:
                raise LinkError(f"{path} is incomplete. {DOWNLOAD}")
            return Image(data, processor)
    raise LinkError(f"{path} is for another chip, or for a Pico 2's RISC-V cores. {DOWNLOAD}")


def bootloader_drives() -> list[Path]:
    if os.name == "nt":
        folders = [f"{letter}:/" for letter in ascii_uppercase[2:]]
    else:
        folders = [folder for pattern in MOUNT_POINTS for folder in sorted(glob(pattern))]
    return [Path(folder) for folder in folders if _bootloader(Path(folder))]


def install_image(image: Image, drive: Path | None) -> None:
    """Copy to the named drive, or to the only one. The board then restarts, and keeps its files."""
    drives = [drive] if drive else bootloader_drives()
    if len(drives) > 1:
        raise LinkError(
            f"Several boards are in bootloader mode: {', '.join(map(str, drives))}. Name one.",
            option="drive",
        )
    if not drives or not (processor := _bootloader(drives[0])):
        raise LinkError(
            f"There is no Pico in bootloader mode{f' at {drive}' if drive else ''}. Hold BOOTSEL "
            f"while you plug it in. If the drive {image.processor.drive} is mounted, name its "
            "folder.",
            option="drive",
        )
    if processor != image.processor:
        raise LinkError(
            f"The image is for an {image.processor.name}, and the board at {drives[0]} has an "
            f"{processor.name}. {DOWNLOAD}"
        )
    with (drives[0] / "micropython.uf2").open("wb", buffering=0) as file:
        file.write(image.data)
        # The drive vanishes with the last block, which some systems report as a failure.
        with suppress(OSError):
            os.fsync(file.fileno())
        with suppress(OSError):
            file.close()


def _bootloader(folder: Path) -> Processor | None:
    try:
        lines = (folder / "INFO_UF2.TXT").read_text(errors="replace").splitlines()
    except OSError:
        return None
    return next((each for each in PROCESSORS if f"Board-ID: {each.drive}" in lines), None)
