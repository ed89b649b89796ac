"""The labels of a map, with their names and colours."""

UNKNOWN = -1  # skin that no placement covered, or that was off limits
NOTHING = 0
FINGERS = (1, 2, 3, 4, 5)
LABEL_COUNT = 6
PALM = 6  # may be felt like a finger, but is never a cell's label

NAMES = {
    UNKNOWN: "unknown",
    NOTHING: "nothing",
    1: "thumb",
    2: "index",
    3: "middle",
    4: "ring",
    5: "little",
}

# The fingers take Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {
    UNKNOWN: "#bbbbbb",
    NOTHING: "#ffffff",
    1: "#d55e00",
    2: "#f0e442",
    3: "#009e73",
    4: "#0072b2",
    5: "#cc79a7",
}
