"""Rank scikit-activeml's strategies on tuning maps. The best is the peer in `reproduce`."""

import argparse
from functools import partial
from itertools import product
from statistics import fmean

from phantommap.maps.generator import set_member
from phantommap.research.curves import peer_sessions
from phantommap.research.peer import STRATEGIES
from phantommap.research.trials import ANSWERS, Subject

TUNING_SEED = 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", type=int, default=8)
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=STRATEGIES)
    parser.add_argument("--grid-shares", type=float, nargs="+", default=[0.6])
    args = parser.parse_args()
    subjects = [
        Subject(str(index), (TUNING_SEED, index), partial(set_member, index, TUNING_SEED))
        for index in range(args.maps)
    ]
    print(f"{'Strategy':24} Grid share    E_A  Nothing everywhere")
    for name, share in product(args.strategies, args.grid_shares):
        rows = [peer_sessions(each, [ANSWERS], name=name, grid_share=share)[0] for each in subjects]
        error, baseline = (fmean(row[key] for row in rows) for key in ("E_A", "baseline"))
        print(f"{name:24} {share:10.0%} {error:6.2f} {baseline:19.2f}", flush=True)


if __name__ == "__main__":
    main()
