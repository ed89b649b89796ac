"""Installs MicroPython on a Pico in bootloader mode, where it shows itself as a USB drive."""

import os
import struct
from contextlib import suppress
from glob import glob
from pathlib import Path
from string import ascii_uppercase

from phantommap.link.errors import LinkError

BLOCK = struct.Struct("<8I476sI")
MAGIC = (0x0A324655, 0x9E5D5157, 0x0AB16F30)
MAX_BYTES = 32 << 20  # a block carries 256 bytes, and the chip addresses 16 MB of flash
RP2040_FAMILY = 0xE48BFF56
RP2040_DRIVE = "Board-ID: RPI-RP2"

MOUNT_POINTS = ("/media/*", "/media/*/*", "/run/media/*/*", "/mnt/*", "/Volumes/*")
DOWNLOAD = "Download the Pico's from https://micropython.org/download/RPI_PICO/."


def read_image(path: Path) -> bytes:
    """The bootloader ignores what it cannot use and says nothing, so the file is checked here."""
    with path.open("rb") as file:
        image = file.read(MAX_BYTES + 1)
    whole = image and len(image) % BLOCK.size == 0
    blocks = list(BLOCK.iter_unpack(image)) if whole else []
    if not blocks or any((block[0], block[1], block[-1]) != MAGIC for block in blocks):
        raise LinkError(f"{path} is not a UF2 image, or is damaged. {DOWNLOAD}")
    counts = [count for *_, count, family, _, _ in blocks if family == RP2040_FAMILY]
    if not counts:
        raise LinkError(f"{path} is for another chip than the Pico's RP2040. {DOWNLOAD}")
    if len(counts) < counts[0]:
        raise LinkError(f"{path} is incomplete. {DOWNLOAD}")
    return image


def bootloader_drives() -> list[Path]:
    if os.name == "nt":
        folders = [f"{letter}:/" for letter in ascii_uppercase[2:]]
    else:
        folders = [folder for pattern in MOUNT_POINTS for folder in sorted(glob(pattern))]
    return [Path(folder) for folder in folders if _is_bootloader(Path(folder))]


def install_image(image: bytes, drive: Path | None) -> None:
    """Copy to the named drive, or to the only one. The board then restarts, and keeps its files."""
    drives = [drive] if drive else bootloader_drives()
    if len(drives) > 1:
        raise LinkError(
            f"Several boards are in bootloader mode: {', '.join(map(str, drives))}. "
            "Name one with --drive."
        )
    if not drives or not _is_bootloader(drives[0]):
        raise LinkError(
            f"There is no Pico in bootloader mode{f' at {drive}' if drive else ''}. Hold BOOTSEL "
            "while you plug it in. If the drive RPI-RP2 is mounted, name its folder with --drive."
        )
    with (drives[0] / "micropython.uf2").open("wb", buffering=0) as file:
        file.write(image)
        # The drive vanishes with the last block, which some systems report as a failure.
        with suppress(OSError):
            os.fsync(file.fileno())
        with suppress(OSError):
            file.close()


def _is_bootloader(folder: Path) -> bool:
    try:
        return RP2040_DRIVE in (folder / "INFO_UF2.TXT").read_text(errors="replace").splitlines()
    except OSError:
        return False
