"""What the operator's keys, or the lines of a pipe, mean."""

import re

from phantommap.maps.answers import AnswerKind
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap.maps.spreadsheet import parse_answer
from phantommap.session.events import Answer, Note
from phantommap.session.person import Rating, Reply, Request

_KINDS: dict[str, AnswerKind] = {
    "0": "nothing",
    "s": "stump",
    "h": "other",
    "?": "unsure",
    "p": "pain",
}
REPLY_KEYS: dict[str, Reply] = {
    **{key: Answer(kind) for key, kind in _KINDS.items()},
    "r": Request.REPEAT,
    "u": Request.UNDO,
    " ": Request.PAUSE,
    "q": Request.QUIT,
}
FINGER_KEYS = {str(finger): finger for finger in FINGERS}
RATING_KEYS = {
    "n": Rating.UNFELT,
    "y": Rating.COMFORTABLE,
    "e": Rating.ENOUGH,
    "t": Rating.TOO_STRONG,
    "p": Rating.PAIN,
    "r": Rating.REPEAT,
    "q": Rating.ABORT,
}

REPLY_LEGEND = """\
1 thumb   2 index   3 middle   4 ring   5 little   {several}
0 nothing felt   s stump only   h palm or other part of the hand   ? unsure
r repeat   u undo   space pause   n note   m show or hide the map   q quit
p PAIN: release, and never touch that area again"""
RATING_LEGEND = """\
n not felt: go stronger          y felt and comfortable: go stronger
e comfortable, but enough        t too strong: keep the step before
r repeat                         q or any other key: release and abort
p PAIN: release, and never touch that area again"""

_REQUESTS = {request.name.lower(): request for request in Request}
_DESCRIPTIONS = {"other": "palm or other", "stump": "stump only", "nothing": "nothing felt"}


def parse_reply(line: str) -> Reply | None:
    """A line of a pipe: a key, a request, "note TEXT", or what a spreadsheet's cell may say."""
    text = line.strip().casefold()
    if note := re.fullmatch(r"n(?:ote)?\s+(.+)", line.strip(), re.IGNORECASE):
        return Note(note[1])
    if reply := REPLY_KEYS.get(text) or _REQUESTS.get(text):
        return reply
    answer = parse_answer(text)
    return Answer(*answer) if answer else None


def describe(answer: Answer) -> str:
    named = " and ".join(NAMES[finger] for finger in answer.fingers)
    return named or _DESCRIPTIONS.get(answer.kind, answer.kind)
