"""What an operator's keys and typed lines mean, in any front end."""

import re

from phantommap.errors import PhantomMapError
from phantommap.fitting.keep_out import parse_keep_out
from phantommap.maps.answers import ANSWER_ADVICE, Answer, parse_answer
from phantommap.maps.fingers import FINGERS, PALM
from phantommap.session.events import Note
from phantommap.session.manual import grid_of
from phantommap.session.person import Correction, KeepOutArea, OwnPoint, Rating, Reply, Request
from phantommap.session.record import Session

PAIN = Answer("pain")
PART_KEYS = {**{str(finger): finger for finger in FINGERS}, "h": PALM}
REPLY_KEYS: dict[str, Reply] = {
    **{key: Answer.of((part,)) for key, part in PART_KEYS.items()},
    "0": Answer("nothing"),
    "s": Answer("stump"),
    "o": Answer("other"),
    "?": Answer("unsure"),
    "p": PAIN,
    "r": Request.REPEAT,
    "u": Request.UNDO,
    " ": Request.PAUSE,
    "q": Request.QUIT,
}
RATING_KEYS = {
    "n": Rating.UNFELT,
    "y": Rating.COMFORTABLE,
    "e": Rating.ENOUGH,
    "t": Rating.TOO_STRONG,
    "p": Rating.PAIN,
    "r": Rating.REPEAT,
    "q": Rating.ABORT,
}
_REQUESTS = {request.name.lower(): request for request in Request}


def parse_reply(line: str, session: Session) -> Reply:
    """A key, a request's name, an answer's words, or one of these:

    note TEXT, pin PLACE TEXT, at PLACE, correct NUMBER ANSWER, keep out AREA
    """
    line = line.strip()
    if reply := REPLY_KEYS.get(line.casefold()) or _REQUESTS.get(line.casefold()):
        return reply

    def match(pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, line, re.IGNORECASE)

    if found := match(r"n(?:ote)?\s+(.+)"):
        return Note(found[1])
    if found := match(r"pin\s+(\S+,\s*\S+|\S+)\s+(.+)"):
        return Note(found[2], grid_of(session).locate(found[1]))
    if found := match(r"at\s+(.+)"):
        return OwnPoint(grid_of(session).locate(found[1]))
    if found := match(r"keep[ -]out\s+(.+)"):
        area = parse_keep_out(found[1], session.limb, grid_of(session).square_named)
        return KeepOutArea(area.patch, area.name)
    if found := match(r"correct\s+(\d{1,6})[\s:]+(.+)"):
        return Correction(int(found[1]), _answer(found[2]))
    return _answer(line)


def _answer(text: str) -> Answer:
    answer = REPLY_KEYS.get(text.casefold()) or parse_answer(text)
    if not isinstance(answer, Answer):
        raise PhantomMapError(f"{text!r:.40} is no answer. {ANSWER_ADVICE}")
    return answer
