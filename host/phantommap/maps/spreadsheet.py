"""A clinic's sheet of answers: where the skin was pressed, and what was felt."""

import re
from pathlib import Path
from typing import NamedTuple

from phantommap.errors import PhantomMapError
from phantommap.maps.answers import MAX_ANSWERS, PROBE_MM, AnswerKind, TrialKind
from phantommap.maps.columns import Entry, read_entries
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap.maps.geometry import Patch

MAX_SITE_MM = 100
LEAST_SPAN_MM = 30  # points in a smaller square were probably measured in centimetres

_KINDS: dict[AnswerKind, tuple[str, ...]] = {
    "nothing": ("0", "nothing", "none", "no", "no sensation", "no finger", "nothing felt", "numb"),
    "other": ("other", "palm", "hand", "back of hand", "wrist"),
    "stump": ("stump", "stump only", "skin", "limb", "residual limb"),
    "unsure": ("unsure", "not sure", "unclear", "unknown", "?", "n/a", "na", "not tested"),
    "pain": ("pain", "painful"),
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words}
_FINGER_OF = {
    **{NAMES[finger]: finger for finger in FINGERS},
    **{f"{prefix}{finger}": finger for finger in FINGERS for prefix in ("", "d")},
    **{"pointer": 2, "forefinger": 2, "long": 3, "small": 5, "pinky": 5, "pinkie": 5},
}
_TRIALS: dict[str, TrialKind] = {"blank": "blank", "repeat": "repeat", "screen": "screen"}
_SYNONYMS = dict.fromkeys(("fingers", "digit", "digits", "finger felt", "felt finger"), "finger")
# These come from `export`, and let its file give the session's map again.
_EXPORTED = ("width_mm", "height_mm", "question_id", "question_kind", "asked_by", "simulated")


class Record(NamedTuple):
    """One question and its answer."""

    line: int
    sites: tuple[Patch, ...]  # on the limb; none for a blank
    kind: AnswerKind
    fingers: tuple[int, ...]  # strongest first
    trial: TrialKind = "map"
    simulated: bool = False


def read_answers(path: Path) -> list[Record]:
    entries = read_entries(
        path,
        ("x_mm", "y_mm", "finger"),
        _EXPORTED,
        _SYNONYMS,
        is_value=lambda text: parse_answer(text) is not None,
    )
    questions: dict[object, Record] = {}
    for entry in entries:
        if entry.cells.get("asked_by", "simulated") in ("verify", "recheck"):
            continue  # asked on a worn socket, which may have been crooked
        record = _record(entry)
        key = entry.cells.get("question_id") or entry.line
        if first := questions.get(key):
            if (first.kind, first.fingers) != (record.kind, record.fingers):
                raise entry.problem(
                    "finger",
                    f"Line {first.line} has the same question_id and another answer. Make the "
                    "answers agree, or give each its own question_id.",
                )
            record = first._replace(sites=first.sites + record.sites)
        questions[key] = record
        if len(questions) > MAX_ANSWERS:
            raise PhantomMapError(
                f"{path} has more than {MAX_ANSWERS:,} answers. Give each visit its own file."
            )
    places_mm = {site[:2] for record in questions.values() for site in record.sites}
    if not places_mm:
        raise PhantomMapError(f"{path} has no answer for a place on the skin. Add some rows.")
    span_mm = max(max(axis) - min(axis) for axis in zip(*places_mm, strict=True))
    if len(places_mm) >= 5 and span_mm < LEAST_SPAN_MM and not entries[0].units:
        raise PhantomMapError(
            f"{path} names no unit, and its points span only {span_mm:g}. Head the columns "
            "x_cm and y_cm if they are centimetres, or else x_mm and y_mm."
        )
    return list(questions.values())


def _record(entry: Entry) -> Record:
    trial = _TRIALS.get(entry.cells.get("question_kind", "").casefold(), "map")
    sites: tuple[Patch, ...] = ()
    if trial != "blank":
        x_mm, y_mm = entry.length_mm("x_mm"), entry.length_mm("y_mm")
        sites = (Patch(x_mm, y_mm, _side_mm(entry, "width_mm"), _side_mm(entry, "height_mm")),)
    answer = parse_answer(entry.cells["finger"])
    if answer is None:
        raise entry.problem(
            "finger",
            "Type thumb, index, middle, ring, little or 1 to 5, several as thumb+index, or else "
            "nothing, stump, palm, unsure or pain. Delete the row if the point was not tested.",
        )
    simulated = entry.cells.get("simulated", "").casefold() in ("1", "true", "yes")
    return Record(entry.line, sites, *answer, trial, simulated)


def _side_mm(entry: Entry, column: str) -> float:
    side_mm = entry.length_mm(column) if entry.cells.get(column) else PROBE_MM
    if not 0 < side_mm <= MAX_SITE_MM:
        raise entry.problem(column, f"Give the size of what touched, up to {MAX_SITE_MM} mm.")
    return side_mm


def parse_answer(text: str) -> tuple[AnswerKind, tuple[int, ...]] | None:
    """None for anything that could be read in two ways, such as "2-4", "1.2" or "-"."""
    text = " ".join(text.casefold().split()).removesuffix(".")
    text = re.sub(r"^(\d)[.,]0+$", r"\1", text)  # a column formatted with decimals
    if text in _KIND_OF:
        return _KIND_OF[text], ()
    words = re.findall(r"[^\s,;+&/]+", text)
    words = [word for word in words if word not in ("and", "finger", "fingers", "digit")]
    # The palm beside a finger adds nothing that a map of fingers could hold.
    fingers = [_FINGER_OF.get(word) for word in words if word not in _KINDS["other"]]
    if not fingers or None in fingers:
        return None
    return "fingers", tuple(dict.fromkeys(filter(None, fingers)))
