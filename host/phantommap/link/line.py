"""Carries requests to a board and waits for the replies, across a pulled cable if need be."""

from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any

from phantommap.link.clock import Clock
from phantommap.link.errors import Disconnected, LinkError, NoFirmware, NoReply, Refused
from phantommap.link.exchange import TRIES, Exchange, Reply
from phantommap.link.faults import explain_refusal
from phantommap.link.transport import Transport
from phantommap_protocol.codes import Refusal
from phantommap_protocol.messages import HELLO, REFUSAL, Message

POLL_S = 0.001
BUSY_POLL_S, BUSY_TRIES = 0.05, 200  # longer than any stimulus and the release after it
RETURN_POLL_S = 0.1
RETURN_S = 10.0
MOST_RETURNS = 3  # in one request; a board that browns out can come and go for ever


class Line:
    """`locate` gives the board's present port, or None while it is away."""

    def __init__(
        self,
        port: str,
        clock: Clock,
        locate: Callable[[], str | None] | None = None,
        tell: Callable[[str], None] = lambda text: None,
        seed: int | None = None,
    ):
        self.port = port
        self.clock = clock
        self.tell = tell
        self.wait_for_return_s = RETURN_S
        self.exchange = Exchange(Random(seed))
        self._locate = locate or (lambda: port)
        self._transport: Transport | None = Transport(port)

    def close(self) -> None:
        """The port opens again if the line is used again."""
        if self._transport:
            self._transport.close()
            self._transport = None

    def greet(self) -> bytes:
        """Shake hands with a firmware of any version. Returns its reply, undecoded."""
        payload = self._ask(HELLO, b"", TRIES).payload
        self.exchange.token = int.from_bytes(payload[1:5], "little")
        return payload

    def call(self, message: Message, *values: Any, tries: int = TRIES) -> list[Any]:
        """The reply's fields. A busy board is asked again until it is ready."""
        assert message.reply
        for _ in range(BUSY_TRIES):
            reply = self._ask(message, message.request.pack(*values), tries)
            if not reply.refused:
                return message.reply.unpack(reply.payload)
            code, detail = REFUSAL.unpack(reply.payload)
            if code != Refusal.BUSY:
                break
            self.clock.sleep(BUSY_POLL_S)
        raise Refused(f"{self.port}: {explain_refusal(code, detail)}", code, detail)

    def send(self, message: Message, *values: Any) -> None:
        """A message that has no reply, and is never repeated."""
        self.write(self.exchange.next_frame(message, message.request.pack(*values)))

    def write(self, data: bytes) -> None:
        try:
            self.transport().write(data)
        except Disconnected as error:
            self._reconnect(error)

    def _ask(self, message: Message, payload: bytes, tries: int) -> Reply:
        exchange = self.exchange
        exchange.begin(message, payload, tries)
        returns = 0
        while True:
            try:
                # Reading comes first, so that a cable pulled earlier is noticed before sending.
                if reply := exchange.receive(self.transport().read()):
                    return reply
                if exchange.heard_repl:
                    raise NoFirmware(
                        f"The board at {self.port} has MicroPython, but the firmware is not "
                        "running. Remove its maintenance jumper, if fitted, and install the "
                        "firmware with `phantommap flash`."
                    )
                if (frame := exchange.to_send(self.clock.now_s())) is None:
                    raise NoReply(
                        f"Nothing answers at {self.port}. Check that it is the right port, that "
                        "the board is on, and that no serial terminal has it open. If the "
                        "firmware is missing, install it with `phantommap flash`."
                    )
                if frame:
                    self.transport().write(frame)
                self.clock.sleep(POLL_S)
            except Disconnected as error:
                # The same frame goes on being retried: a board that ran on still knows it.
                self._reconnect(error, wait=(returns := returns + 1) <= MOST_RETURNS)
                exchange.start_over()

    def transport(self) -> Transport:
        if not self._transport:
            if not (port := self._locate()):
                raise Disconnected(f"{self.port} has gone.")
            self._transport, self.port = Transport(port), port
        return self._transport

    def _reconnect(self, error: Disconnected, wait: bool = True) -> None:
        self.close()
        if wait_s := self.wait_for_return_s * wait:
            self.tell(f"{self.port} has gone. Waiting {wait_s:g} s for the board.")
        for _ in range(round(wait_s / RETURN_POLL_S)):
            self.clock.sleep(RETURN_POLL_S)
            # A new port can be listed before it may be opened.
            with suppress(LinkError):
                self.transport()
                self.exchange.counters.reconnections += 1
                self.tell(f"The board is back, at {self.port}.")
                return
        raise Disconnected(
            f"The connection to {self.port} was lost. The board ends every touch by itself. Check "
            "its cable and power, then run the command again; `phantommap devices` shows its port."
        ) from error
