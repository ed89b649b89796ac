"""pyserial's `socket://`, without its two delays."""

import socket

from serial.urlhandler.protocol_socket import Serial


class SocketPort(Serial):
    _socket: socket.socket

    def open(self) -> None:
        super().open()
        # Otherwise a frame that follows one with no reply waits for a delayed acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def close(self) -> None:
        """pyserial's own sleeps for 0.3 s, which is longer than all of `stop` may take."""
        if self.is_open:
            self.is_open = False
            self._socket.close()
