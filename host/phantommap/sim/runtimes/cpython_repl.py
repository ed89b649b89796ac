"""An imitation of MicroPython's raw REPL, enough for mpremote."""

from collections.abc import Callable

from phantommap.sim.runtimes.pico import Pico

RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n>"
BANNER = b"MicroPython, imitated by phantommap: only the raw REPL runs code.\r\n>>> "
ENTER_RAW, LEAVE_RAW, CANCEL, END = b"\x01", b"\x02", b"\x03", b"\x04"
ASK_FOR_RAW_PASTE = b"\x05A"
PASTE_WINDOW = 2048


def serve_repl(pico: Pico, run: Callable[[bytes, str], bytes], raw: bool) -> bool:
    """Serve until a soft reset. True if that came in raw mode."""

    def execute(source: bytearray) -> None:
        error = run(bytes(source), "<stdin>").replace(b"\n", b"\r\n")
        pico.write_usb(END + error + END + b">")

    pico.write_usb(RAW_BANNER if raw else BANNER)
    source = bytearray()
    while True:
        key = pico.read_usb(1)
        if key == ENTER_RAW and source == ASK_FOR_RAW_PASTE:
            execute(_take_paste(pico))
        elif key == ENTER_RAW:
            raw = True
            pico.write_usb(RAW_BANNER)
        elif key == END and not (raw and source):
            pico.write_usb(b"OK\r\n" if raw else b"\r\n")
            return raw
        elif key == END:
            pico.write_usb(b"OK")
            execute(source)
        elif key == LEAVE_RAW:
            raw = False
            pico.write_usb(b"\r\n" + BANNER)
        elif not raw:
            pico.write_usb(b"\r\n>>> " if key in (CANCEL, b"\r") else key)
        elif key != CANCEL:
            source += key
            continue
        source.clear()


def _take_paste(pico: Pico) -> bytearray:
    pico.write_usb(b"R\x01" + PASTE_WINDOW.to_bytes(2, "little"))
    source = bytearray()
    while (key := pico.read_usb(1)) != END:
        source += key
        if len(source) % PASTE_WINDOW == 0:
            pico.write_usb(b"\x01")
    pico.write_usb(END)
    return source
