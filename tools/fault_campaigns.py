"""Run the fault campaigns in their long form: at full size, and over many seeds.

A failure's name holds its seed, as in `[seed7-hybrid-3x5]`. Replay it with `--seed 7 --seeds 1`.
Other arguments go to pytest: `-k battery` picks campaigns, and `-n auto` uses every core.
"""

import argparse
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default="1", help="the first seed; CI runs seed 0")
    parser.add_argument("--seeds", default="10", help="how many seeds")
    arguments, others = parser.parse_known_args()
    campaigns = sorted(map(str, ROOT.glob("hil_tests/test_fault_*.py")))
    seeds = [f"--seed={arguments.seed}", f"--seeds={arguments.seeds}"]
    return pytest.main([*campaigns, "--long", *seeds, *others])


if __name__ == "__main__":
    sys.exit(main())
