"""The kinds of question and of answer, as journals and spreadsheets name them."""

from typing import Literal

TrialKind = Literal["map", "blank", "repeat", "screen"]
# "other" is the palm or any part of the hand that is no finger; "stump" is the skin itself.
AnswerKind = Literal["fingers", "other", "stump", "nothing", "unsure", "pain"]

MAX_ANSWERS = 5000  # in a session or a sheet
PROBE_MM = 4.0  # what a press by hand touches: the tip of a blunt pen
