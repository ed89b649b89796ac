"""How much processor time a simulated second costs, on each runtime.

A trial is what a session asks of a board: a stimulus of 1 s, the release, and 1.5 s of rest.
"""

import argparse
import json
import os

from phantommap.link.device import Device, Touch
from phantommap.link.line import Line
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Site
from phantommap.sim.runtimes.choice import RUNTIMES
from phantommap.sim.server import SimulatedBoard

TRIALS = {"cpython": 100, "micropython": 100, "rp2040": 1}


def processor_s() -> float:
    """Of this process, and of its children once they have ended."""
    return sum(os.times()[:4])


def run(array: str, runtime: str, trials: int) -> tuple[float, float]:
    """The processor seconds of a boot and that many trials, and the trials' simulated seconds."""
    start_s = processor_s()
    with SimulatedBoard(load_board(array), runtime) as simulated:
        clock = simulated.control.clock
        device = Device(Line(simulated.port, clock))
        device.begin_session("bench")
        first_s = clock.now_s()
        for trial in range(trials):
            site = Site(trial % 3, trial % 5, 1, 1)
            device.stimulate([Touch(site, simulated.board.modalities[0], 200)], 1000)
            clock.sleep(1)
            device.wait_released()
            assert simulated.control.take_contacts()
            clock.sleep(1.5)
        simulated_s = clock.now_s() - first_s
        device.close()
    return processor_s() - start_s, simulated_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", choices=RUNTIMES, action="append", help="default: all")
    for runtime in parser.parse_args().runtime or RUNTIMES:
        for array in "dense", "hybrid-3x5":
            boot_s, _ = run(array, runtime, 0)
            total_s, simulated_s = run(array, runtime, TRIALS[runtime])
            figures = {
                "boot_s": round(boot_s, 2),
                "trials": TRIALS[runtime],
                "boot_and_trials_s": round(total_s, 2),
                "simulated_s": round(simulated_s, 1),
            }
            print(json.dumps({"runtime": runtime, "array": array, **figures}), flush=True)


if __name__ == "__main__":
    main()
