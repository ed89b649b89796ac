"""The figures that Huang et al. 2018 and Huang's thesis give. Errors are in percent.

Each table maps a row's keys, as our own tables name them, to the published values.
"""

Published = dict[tuple[object, ...], dict[str, float]]

BEST = ("systematic 2×2", "fuzzy-ovo")
DENSE: Published = {BEST: {"E_A": 8.78, "E_MP": 5.35}}
REPORTED: Published = {BEST: {"E_A": 11.5, "E_MP": 4.27}}
SHIFT: Published = {
    (0,): {"E_F": 0.12},
    (5,): {"E_A": 21.0, "E_F": 0.97, "E_R": 10.1, "E_I": 9.94},
}
COARSE_FUZZY_P = 0.34
LONGEST_TRAINING_MS = 1000

# Thesis Table 3.3: E_A of one-vs-all with 2×2 pooling, by initial size and batch size.
STRATEGIES = ("margin", "mclu", "margin+abd", "mclu+abd")
_TABLE_3_3 = {
    (40, 2): (11.62, 16.8, 15.5, 20.4),
    (40, 5): (18.3, 16.0, 17.6, 19.5),
    (40, 10): (19.7, 15.7, 20.0, 18.7),
    (40, 20): (21.3, 15.8, 21.1, 17.5),
    (50, 2): (11.6, 15.4, 11.7, 16.4),
    (50, 5): (9.11, 15.4, 10.5, 14.5),
    (50, 10): (15.5, 16.1, 14.6, 13.3),
    (50, 20): (16.0, 12.9, 15.7, 11.5),
    (60, 2): (12.1, 14.7, 11.9, 13.6),
    (60, 5): (20.6, 13.9, 19.8, 15.1),
    (60, 10): (16.4, 13.3, 18.4, 17.4),
    (60, 20): (17.5, 13.9, 18.0, 16.9),
    (70, 2): (11.4, 11.6, 12.5, 12.3),
    (70, 5): (14.4, 12.8, 13.4, 10.7),
    (70, 10): (17.6, 12.3, 16.8, 10.4),
    (70, 20): (19.3, 11.8, 19.4, 12.5),
    (80, 2): (18.8, 11.6, 17.5, 12.0),
    (80, 5): (19.7, 9.59, 18.7, 10.4),
    (80, 10): (19.6, 9.46, 18.7, 11.3),
    (80, 20): (19.3, 9.66, 20.4, 15.4),
    (90, 2): (15.0, 10.4, 14.5, 20.2),
    (90, 5): (16.4, 14.6, 15.8, 18.4),
    (90, 10): (16.2, 15.1, 17.4, 19.5),
    (90, 20): (18.5, 14.43, 19.0, 17.1),
}
ACTIVE_SIZES = tuple(_TABLE_3_3)
ACTIVE: Published = {
    sizes: dict(zip(STRATEGIES, errors, strict=True)) for sizes, errors in _TABLE_3_3.items()
}

# Thesis Table 3.4.
MEASURES = ("E_A", "E_F", "E_R", "E_I", "E_P", "R_PSC", "E_MP")
_TABLE_3_4 = {
    ("hybrid-3x5", "ova"): (35.9, 7.06, 11.6, 17.2, 22.5, 1.08, 14.9),
    ("hybrid-3x5", "ovo"): (32.1, 2.20, 13.7, 16.2, 13.6, 0.91, 14.9),
    ("hybrid-3x5", "dag"): (38.5, 5.4, 15.6, 17.5, 20.7, 0.86, 14.9),
    ("hybrid-3x5", "bt"): (51.8, 4.6, 23.6, 13.6, 38.2, 1.23, 14.9),
    ("servo-4x6", "ova"): (33.5, 3.80, 25.0, 4.77, 9.41, 1.57, 19.4),
    ("servo-4x6", "ovo"): (33.2, 2.19, 26.9, 4.14, 5.51, 1.66, 19.4),
    ("servo-4x6", "dag"): (37.5, 5.95, 15.2, 16.4, 7.83, 1.25, 19.4),
    ("servo-4x6", "bt"): (40.8, 9.48, 27.2, 4.17, 30.2, 1.38, 19.4),
}
COARSE: Published = {
    keys: dict(zip(MEASURES, values, strict=True)) for keys, values in _TABLE_3_4.items()
}
