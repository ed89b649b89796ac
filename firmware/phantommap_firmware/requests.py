"""Decides which frames count: each request of the current handshake, once."""

import binascii
import os
from time import ticks_us

from phantommap_firmware.safety.refusal import Refused
from phantommap_protocol import messages
from phantommap_protocol.codes import Refusal
from phantommap_protocol.framing import NUMBER_MASK, Decoder, encode, is_later
from phantommap_protocol.messages import BY_KIND, FORCES, HELLO, NO_TOKEN, REFUSED, REPLY, STOP
from phantommap_protocol.viper import micropython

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
        self._reply = b""  # to the last request, for its retries
        # A token takes over only once it is used, so an old HELLO that turns up changes nothing.
        self._offer = _NOBODY
        self._offered_to = _NOBODY
        self._frames = 0
        self._stale = 0
        self._repeated = 0

    @micropython.native
    def answer(self) -> bytes:
        """Act on the decoder's frame. Returns the frame to send back, which may be empty."""
        frame = self.decoder
        self._frames = (self._frames + 1) & NUMBER_MASK
        if frame.kind & REPLY:
            return b""  # an echo; answering it could go on for ever
        if frame.token == NO_TOKEN:
            return self._answer_stranger()
        if frame.token == self._offer:
            self._token, self._offer, self._offered_to = self._offer, _NOBODY, _NOBODY
            self._controller.end_session()
        elif frame.token != self._token:
            self._stale = (self._stale + 1) & NUMBER_MASK
            return self._refuse(Refusal.STALE)
        elif not is_later(frame.sequence, self._sequence):
            self._repeated = (self._repeated + 1) & NUMBER_MASK
            return self._reply if frame.sequence == self._sequence else b""
        self._sequence = frame.sequence
        if frame.kind == STOP.kind:
            self._commands.stop()  # without the wait for `_execute` to unpack nothing
            self._reply = self._send(STOP, ())
        elif frame.kind == FORCES.kind and frame.size == FORCES.request.size:
            self._controller.stream.take(frame.frame)
            self._reply = b""
        else:
            self._reply = self._execute()
        return self._reply

    def _answer_stranger(self) -> bytes:
        frame = self.decoder
        if frame.kind == STOP.kind:
            self._commands.stop()
            return b""
        if frame.kind != HELLO.kind:
            return self._refuse(Refusal.STALE)
        if frame.sequence != self._offered_to:
            self._offered_to = frame.sequence
            # The board chooses, so that no recording of an earlier handshake can work again.
            seed = os.urandom(4) + repr((ticks_us(), frame.sequence, self._offer)).encode()
            self._offer = binascii.crc32(seed) % NUMBER_MASK + 1
        return self._send(HELLO, self._commands.identify(self._offer))

    def _execute(self) -> bytes:
        message = BY_KIND.get(self.decoder.kind)
        if message is None or message is HELLO or not hasattr(self._commands, message.name):
            return self._refuse(Refusal.MALFORMED)
        try:
            values = message.request.unpack(self.decoder.payload())
            result = getattr(self._commands, message.name)(*values) or ()
        except ValueError:
            return self._refuse(Refusal.MALFORMED)
        except Refused as refused:
            return self._refuse(*refused.args)
        if message is messages.STATUS:
            result += (self._frames, self.decoder.corrupt, self._stale, self._repeated)
        return self._send(message, result)

    def _send(self, message: messages.Message, values: "tuple[object, ...]") -> bytes:
        payload = message.reply.pack(*values) if message.reply and values else b""
        return encode(message.kind | REPLY, self.decoder.token, self.decoder.sequence, payload)

    def _refuse(self, refusal: int, detail: int = 0) -> bytes:
        payload = messages.REFUSAL.pack(refusal, min(detail, 0xFFFF))
        return encode(REFUSED, self.decoder.token, self.decoder.sequence, payload)
