"""Carries control calls between processes, as JSON, where only this user can reach them."""

import hashlib
import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch
from phantommap.sim.contact import Contact


def _address(port: str) -> str:
    name = hashlib.sha256(port.encode()).hexdigest()[:16]
    if sys.platform == "win32":
        return rf"\\.\pipe\phantommap-{name}"  # only its creator may write to a new pipe
    # Not TMPDIR, which can differ between two terminals and be too long for a socket's name.
    return f"/tmp/phantommap-{os.getuid()}/{name}"


def _is_private(address: str) -> bool:
    if sys.platform == "win32":
        return True
    folder = Path(address).parent.lstat()
    return folder.st_uid == os.getuid() and not folder.st_mode & 0o077


def _send(connection: Connection, message: Any) -> None:
    def plain(value: Any) -> dict[str, Any]:
        return {"contact": vars(value)} if isinstance(value, Contact) else {"bytes": value.hex()}

    connection.send_bytes(json.dumps(message, default=plain).encode())


def _receive(connection: Connection) -> Any:
    def typed(fields: dict[str, Any]) -> Any:
        if contact := fields.get("contact"):
            return Contact(**contact | {"patch": Patch(*contact["patch"])})
        return bytes.fromhex(fields["bytes"]) if "bytes" in fields else fields

    return json.loads(connection.recv_bytes(), object_hook=typed)


class Channel:
    """The calling end. Raises OSError if nothing simulates that port."""

    def __init__(self, port: str):
        if not _is_private(address := _address(port)):
            raise PermissionError(address)
        self._connection = Client(address)
        self._count = 0
        self._lock = threading.Lock()

    def call(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        with self._lock:
            self._count += 1
            try:
                _send(self._connection, [self._count, name, arguments, options])
                # An earlier call that Ctrl-C cut short still has its reply on the way.
                while (reply := _receive(self._connection))[0] != self._count:
                    pass
            except (OSError, EOFError):
                raise PhantomMapError(
                    "The simulator has stopped. Start `phantommap simulate` again."
                ) from None
        _, result, error = reply
        if error:
            raise PhantomMapError(error)
        return result

    def close(self) -> None:
        self._connection.close()


class Service:
    """The answering end. Each caller gets a control of its own, closed when it leaves or dies."""

    def __init__(self, port: str, new_control: Callable[[], Any]):
        self._port = port
        self._new_control = new_control
        self._closing = False
        address = _address(port)
        if sys.platform != "win32":
            Path(address).parent.mkdir(mode=0o700, exist_ok=True)
            if not _is_private(address):
                raise PhantomMapError(
                    f"{Path(address).parent} is open to other users. Remove it and try again."
                )
            Path(address).unlink(missing_ok=True)  # left by a simulator that was killed
        self._listener = Listener(address, backlog=8)
        self._thread = threading.Thread(target=self._accept, name="control", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Accept no more callers. Those connected stay."""
        self._closing = True
        with suppress(OSError):
            Channel(self._port).close()  # wakes the thread
            self._thread.join()
            self._listener.close()

    def _accept(self) -> None:
        while not self._closing:
            caller = self._listener.accept()
            threading.Thread(target=self._answer, args=(caller,), daemon=True).start()

    def _answer(self, caller: Connection) -> None:
        with caller, self._new_control() as control, suppress(OSError, EOFError):
            while True:
                count, name, arguments, options = _receive(caller)
                try:
                    reply = [count, getattr(control, name)(*arguments, **options), None]
                except Exception as error:  # it belongs to the caller
                    reply = [count, None, str(error) or repr(error)]
                _send(caller, reply)
