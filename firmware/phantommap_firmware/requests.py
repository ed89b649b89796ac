"""Decides which frames count: each request of the current handshake, once."""

import binascii
import os
from time import ticks_us

from phantommap_firmware.safety.refusal import Refused
from phantommap_protocol import messages
from phantommap_protocol.codes import Refusal
from phantommap_protocol.framing import NUMBER_MASK, Decoder, Encoder, is_later
from phantommap_protocol.messages import (
    BY_KIND,
    FORCES,
    HELLO,
    LIVE,
    NO_TOKEN,
    REFUSED,
    REPLY,
    STATUS,
    STOP,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from phantommap_firmware.commands import Commands
    from phantommap_firmware.controller import Controller

_NOBODY = -1


class Requests:
    def __init__(self, commands: "Commands", controller: "Controller") -> None:
        self.decoder = Decoder()
        self._commands = commands
        self._controller = controller
        self._token = _NOBODY
        self._sequence = 0
        self._reply = Encoder()  # to the last request, for its retries
        self._aside = Encoder()  # for frames that do not count
        # A token takes over only once it is used, so an old HELLO that turns up changes nothing.
        self._offer = _NOBODY
        self._offered_to = _NOBODY
        self._frames = 0
        self._stale = 0
        self._repeated = 0

    def answer(self, more_waits: bool) -> "Encoder | None":
        """Act on the decoder's frame. Returns the frame to send back, if any."""
        frame, reply = self.decoder, self._reply
        self._frames = (self._frames + 1) & NUMBER_MASK
        kind = frame.kind
        if kind & REPLY:
            return None  # an echo; answering it could go on for ever
        if frame.token == NO_TOKEN:
            return self._answer_stranger()
        if more_waits and (kind == LIVE.kind or kind == STATUS.kind):
            return None  # that may be a stop, and this will be asked again
        if frame.token == self._offer:
            self._take_over()
        elif frame.token != self._token:
            self._stale = (self._stale + 1) & NUMBER_MASK
            return self._refuse(self._aside, Refusal.STALE)
        elif not is_later(frame.sequence, self._sequence):
            self._repeated = (self._repeated + 1) & NUMBER_MASK
            return reply if frame.sequence == self._sequence and reply.size else None
        self._sequence = frame.sequence
        if kind == FORCES.kind and frame.size == FORCES.request.size:
            self._controller.stream.take(frame.frame)
            reply.size = 0
            return None
        return self._execute(kind)

    def _take_over(self) -> None:
        self._token, self._offer, self._offered_to = self._offer, _NOBODY, _NOBODY
        self._controller.end_session()

    def _execute(self, kind: int) -> Encoder:
        """What a host sends during feedback must not allocate: a collection would delay a stop."""
        frame, reply, commands = self.decoder, self._reply, self._commands
        if kind == STOP.kind:
            commands.stop()
            size = 0
        elif kind == LIVE.kind and not frame.size:
            size = commands.live(reply.frame)
        elif kind == STATUS.kind and not frame.size:
            size = commands.status(
                reply.frame, self._frames, frame.corrupt, self._stale, self._repeated
            )
        else:
            return self._dispatch(kind)
        reply.finish(kind | REPLY, frame.token, frame.sequence, size)
        return reply

    def _dispatch(self, kind: int) -> Encoder:
        self._controller.litter += 1
        message = BY_KIND.get(kind)
        if message is None or message is HELLO:
            return self._refuse(self._reply, Refusal.MALFORMED)
        try:
            values = message.request.unpack(self.decoder.payload())
            result = getattr(self._commands, message.name)(*values) or ()
        except ValueError:
            return self._refuse(self._reply, Refusal.MALFORMED)
        except Refused as refused:
            return self._refuse(self._reply, *refused.args)
        return self._send(self._reply, message, result)

    def _answer_stranger(self) -> "Encoder | None":
        frame = self.decoder
        if frame.kind == STOP.kind:
            self._commands.stop()
            return None
        if frame.kind != HELLO.kind:
            return self._refuse(self._aside, Refusal.STALE)
        self._controller.litter += 1
        if frame.sequence != self._offered_to:
            self._offered_to = frame.sequence
            # The board chooses, so that no recording of an earlier handshake can work again.
            seed = os.urandom(4) + repr((ticks_us(), frame.sequence, self._offer)).encode()
            self._offer = binascii.crc32(seed) % NUMBER_MASK + 1
        return self._send(self._aside, HELLO, self._commands.identify(self._offer))

    def _send(
        self, reply: Encoder, message: messages.Message, values: "tuple[object, ...]"
    ) -> Encoder:
        payload = message.reply.pack(*values) if message.reply and values else b""
        reply.build(message.kind | REPLY, self.decoder.token, self.decoder.sequence, payload)
        return reply

    def _refuse(self, reply: Encoder, refusal: int, detail: int = 0) -> Encoder:
        payload = messages.REFUSAL.pack(refusal, min(detail, 0xFFFF))
        reply.build(REFUSED, self.decoder.token, self.decoder.sequence, payload)
        return reply
