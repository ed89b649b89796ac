"""The experiments, in the order in which they run. Importing this loads no numpy."""

EXPERIMENTS = (
    "maps",
    "tuning",
    "dense",
    "reported",
    "pooling",
    "active",
    "coarse",
    "shift",
    "timing",
    "claims",
    "curves",
    "limbs",
)
