"""How simulated participants answer. Apart from them, so that `--help` needs no numpy."""

STYLES = ("exact", "unsure", "one-at-a-time", "guessing")
