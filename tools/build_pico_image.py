"""Build MicroPython for the Raspberry Pi Pico, for the emulator, from Debian's packages.

The image goes into the user's cache, where `simulate --runtime rp2040` and the tests find it.
Nothing is installed, and a second run does nothing. It needs Debian, make, cmake and gcc, and
about 550 MB of scratch space. An RPI_PICO image from MicroPython's own site does as well: --uf2.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from phantommap.sim.runtimes.choice import cached_uf2

SOURCES_FROM = "trixie"  # MicroPython 1.25
COMPILER_FROM = "bookworm"  # it runs on that release's C library and on later ones
PACKAGES = {
    SOURCES_FROM: ["pico-sdk-source", "tinyusb-source"],
    COMPILER_FROM: [
        "gcc-arm-none-eabi",
        "binutils-arm-none-eabi",
        "libnewlib-arm-none-eabi",
        "libnewlib-dev",
    ],
}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
OTHER_PROCESSORS = ["*/thumb/v[78]*", "*/thumb/nofp", "*/arm/v5te"]
# Debian's source leaves out mbedtls and micropython-lib, so TLS and the bundled drivers go.
EDITS = [
    ("CMakeLists.txt", r"(MICROPY_SSL_MBEDTLS) ON", r"\1 OFF"),
    ("CMakeLists.txt", r".*(mbedtls_port\.c|micropy_lib_mbedtls).*\n", ""),
    ("mpconfigport.h", r"(MICROPY_(SSL_MBEDTLS|PY_CRYPTOLIB|PY_HASHLIB_SHA1) +)\(1\)", r"\1(0)"),
    ("boards/manifest.py", r"(?m)^require.*\n", ""),
]


def run(*command: object, cwd: Path) -> None:
    subprocess.run([str(word) for word in command], cwd=cwd, check=True, stdout=sys.stderr)


def debian_mirror() -> str:
    """The one that this system's apt uses."""
    uris = subprocess.check_output(["apt-get", "--print-uris", "update"], text=True)
    if not (match := re.search(r"'(\S+/debian)/dists/", uris)):
        sys.exit("apt lists no Debian mirror. Give one with --mirror.")
    return match[1]


def download(work: Path, mirror: str) -> None:
    """With package lists of its own, so that the system's stay as they are."""
    for folder in "lists/partial", "cache/archives/partial", "parts":
        (work / folder).mkdir(parents=True)
    entries = [("deb", COMPILER_FROM), ("deb", SOURCES_FROM), ("deb-src", SOURCES_FROM)]
    (work / "sources.list").write_text(
        "".join(f"{kind} [signed-by={KEYRING}] {mirror} {suite} main\n" for kind, suite in entries)
    )
    folders = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "parts",
        "State::Lists": "lists",
        "Cache": "cache",
    }
    apt = ["apt-get", "-qq", *(f"-oDir::{key}={work / name}" for key, name in folders.items())]
    run(*apt, "update", cwd=work)
    run(*apt, "source", "--download-only", f"micropython/{SOURCES_FROM}", cwd=work)
    wanted = [f"{name}/{suite}" for suite, names in PACKAGES.items() for name in names]
    run(*apt, "download", *wanted, cwd=work)


def unpack_toolchain(work: Path) -> Path:
    for package in work.glob("*.deb"):
        with subprocess.Popen(
            ["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE
        ) as deb:
            skipped = [f"--exclude={pattern}" for pattern in OTHER_PROCESSORS]
            subprocess.run(["tar", "x", *skipped], stdin=deb.stdout, cwd=work, check=True)
    target = work / "usr/lib/arm-none-eabi"
    # The links that installing newlib would make.
    (target / "lib").symlink_to("newlib")
    (target / "include").symlink_to("../../include/newlib")
    for library in "stdc++", "stdc++_nano":  # linked, but never used: an empty archive will do
        (target / f"newlib/lib{library}.a").write_text("!<arch>\n")
    return work / "usr"


def unpack_source(work: Path, toolchain: Path) -> Path:
    with tarfile.open(next(work.glob("micropython_*.orig.tar.xz"))) as archive:
        archive.extractall(work / "source", filter="tar")
    (source,) = (work / "source").iterdir()
    for library in "pico-sdk", "tinyusb":
        shutil.rmtree(source / "lib" / library, ignore_errors=True)
        (source / "lib" / library).symlink_to(toolchain / "src" / library)
    (source / "lib/micropython-lib/README.md").touch()
    for name, pattern, replacement in EDITS:
        path = source / "ports/rp2" / name
        path.write_text(re.sub(pattern, replacement, path.read_text()))
    return source


def compile_image(source: Path, toolchain: Path) -> Path:
    os.environ["PATH"] = f"{toolchain / 'bin'}{os.pathsep}{os.environ['PATH']}"
    port, jobs = source / "ports/rp2", f"-j{os.cpu_count()}"
    run("make", "-s", jobs, cwd=source / "mpy-cross")
    settings = [
        "-DMICROPY_BOARD=RPI_PICO",
        "-DMICROPY_PY_BTREE=OFF",
        "-DPICO_NO_PICOTOOL=1",
        "-DCMAKE_CXX_FLAGS_MINSIZEREL=-Os -DNDEBUG -DPICO_CXX_DISABLE_ALLOCATION_OVERRIDES=1",
        "-DCMAKE_RULE_MESSAGES=OFF",
    ]
    run("cmake", "-S", ".", "-B", "build", "--log-level=WARNING", *settings, cwd=port)
    run("make", "-s", jobs, cwd=port / "build")
    convert = [
        sys.executable,
        source / "tools/uf2conv.py",
        "-c",
        "-f",
        "RP2040",
        "-b",
        "0x10000000",
    ]
    run(*convert, "-o", "image.uf2", "build/firmware.bin", cwd=port)
    return port / "image.uf2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=cached_uf2(), help="default: %(default)s")
    parser.add_argument("--mirror", help="a Debian mirror; default: the one that apt uses")
    arguments = parser.parse_args()
    image: Path = arguments.out
    if not image.exists():
        for program in "apt-get", "make", "cmake", "gcc":
            if not shutil.which(program):
                sys.exit(f"The build needs {program}. Install it, or use a ready image with --uf2.")
        image.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            work = Path(scratch)
            download(work, arguments.mirror or debian_mirror())
            toolchain = unpack_toolchain(work)
            built = compile_image(unpack_source(work, toolchain), toolchain)
            Path(shutil.copy(built, image.with_suffix(".part"))).replace(image)
    print(image)


if __name__ == "__main__":
    main()
