"""Rebuild the adaptive method's weights from made-up maps. Needs torch (the `train` extra).

python tools/train_adaptive.py
"""

import time
from collections.abc import Iterator
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from adaptive_training.episodes import LATTICES, Episode
from adaptive_training.loss import look
from adaptive_training.soap import Soap
from adaptive_training.torch_network import TorchNetwork, batched
from threadpoolctl import threadpool_limits
from torch import Tensor

from phantommap.learn.adaptive.network import WEIGHTS_PATH

STEPS = 14000
WORKERS = 2  # processes; each finds the gradient of its own batch, and steps a part of the weights
BATCH = 8  # for each worker
POOL = 700  # sessions under way in each, so that one batch has little in common with the next
RATE = 0.03  # over the root of a weight's inputs, which is its natural size
DECAY = 2e-4  # a step; without it the weights drift up until whole layers fall silent
WARM_UP_STEPS = 100
AVERAGING = 0.995
REPORT_STEPS = 250


def gradients(network: TorchNetwork, seed: tuple[int, int], worker: int) -> Iterator[list[float]]:
    """Leaves one batch's gradient on the weights each time, and yields figures to watch."""
    # All workers take the same lattice at each step, so that none waits for a larger one.
    together, rng = np.random.default_rng(seed), np.random.default_rng((*seed, 1 + worker))
    pools = {
        lattice: [Episode(rng, lattice) for _ in range(max(round(POOL * share), 3 * BATCH))]
        for lattice, share in LATTICES.items()
    }
    while True:
        lattice = list(LATTICES)[together.choice(len(LATTICES), p=list(LATTICES.values()))]
        pool = pools[lattice]
        chosen = rng.choice(len(pool), BATCH, replace=False)
        loss, figures = look(network, [pool[index] for index in chosen], rng)
        for index in chosen:
            if pool[index].visits_left:
                pool[index].turn()
            else:
                pool[index] = Episode(rng, lattice)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.weights.values(), 1.0, error_if_nonfinite=True)
        yield figures


def work(
    worker: int,
    weights: dict[str, Tensor],
    slopes: dict[str, Tensor],
    barrier: Barrier,
    steps: range,
    seed: int,
    out: Path,
) -> None:
    """`weights` and `slopes`, each worker's gradients, are in shared memory."""
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network = TorchNetwork({name: weight.requires_grad_() for name, weight in weights.items()})
    by_size = sorted(weights, key=lambda name: weights[name].numel())
    optimisers = {name: Soap(weights[name]) for name in by_size[worker::WORKERS]}
    averages: dict[str, Tensor] = {}
    history, start_s = [], time.monotonic()
    for step, figures in zip(steps, gradients(network, (seed, steps.start), worker), strict=False):
        for name, weight in weights.items():
            slopes[name][worker], weight.grad = 0 if weight.grad is None else weight.grad, None
        barrier.wait()
        pace = min((step + 1 - steps.start) / WARM_UP_STEPS, 1) * (1.01 - step / steps.stop)
        for name, optimiser in optimisers.items():
            rate = pace * RATE / max(len(optimiser.weight), 100) ** 0.5
            optimiser.step(slopes[name].mean(0), rate, pace * DECAY)
        barrier.wait()
        if worker:
            continue

        history.append(figures)
        share = max(1 - AVERAGING, 10 / (step + 9))
        for name, weight in weights.items():
            averages[name] = torch.lerp(averages.get(name, weight), weight, share).detach()
        if step % REPORT_STEPS == 0 or step == steps[-1]:
            surprise, error = np.mean(history[-REPORT_STEPS:], axis=0)
            elapsed_s = time.monotonic() - start_s
            click.echo(f"step {step}: loss {surprise:.4f}, error {error:.2f}%, {elapsed_s:.0f} s")
            arrays: dict[str, Any] = {name: each.half().numpy() for name, each in averages.items()}
            np.savez_compressed(out, **arrays)


@click.command(help=__doc__)
@click.option("--steps", default=STEPS, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--out", type=Path, default=WEIGHTS_PATH, help="Written anew at each report.")
@click.option(
    "--resume", "done", default=0, metavar="STEP", help="Go on from the weights in --out."
)
def main(steps: int, seed: int, out: Path, done: int) -> None:
    torch.manual_seed(seed)
    stored = dict(np.load(out)) if done else {}
    network = TorchNetwork({name: torch.tensor(each).float() for name, each in stored.items()})
    # New weights are drawn when they are first used.
    network(batched([Episode(np.random.default_rng(seed), next(iter(LATTICES))).evidence()]))
    weights = {name: weight.detach().share_memory_() for name, weight in network.weights.items()}
    slopes = {name: torch.zeros(WORKERS, *w.shape).share_memory_() for name, w in weights.items()}
    barrier = torch.multiprocessing.get_context("spawn").Barrier(WORKERS)
    torch.multiprocessing.spawn(
        work, (weights, slopes, barrier, range(done + 1, steps + 1), seed, out), WORKERS
    )


if __name__ == "__main__":
    main()
