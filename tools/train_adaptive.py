"""Train the adaptive method's network on made-up patches and limbs. Needs the `train` extra.

python tools/train_adaptive.py
"""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from adaptive_training.episodes import Episode, lattice_groups
from adaptive_training.loss import look
from adaptive_training.soap import Soap
from adaptive_training.torch_network import TorchNetwork
from threadpoolctl import threadpool_limits

from phantommap.learn.adaptive.network import WEIGHTS_PATH

STEPS = 45000
BATCH = 8
POOL = 1000  # sessions under way, so that one batch has little in common with the next
RATE = 0.022  # over the root of a weight's inputs, which is its natural size
DECAY = 1e-4  # a step; without it the weights drift up until whole layers fall silent
WARM_UP_STEPS = 100
AVERAGING = 0.995
REPORT_STEPS = 250


def gradients(network: TorchNetwork, rng: np.random.Generator) -> Iterator[float]:
    """Leaves one batch's gradient on the weights each time, and yields its mean error in mm²."""
    groups, shares = zip(*lattice_groups(rng), strict=True)
    pools: list[list[Episode]] = [[] for _ in groups]
    # The pool fills up slowly. Sessions that began together would all be at the same stage.
    for step in itertools.count():
        number = rng.choice(len(groups), p=shares)
        group, pool = groups[number], pools[number]
        while len(pool) < max(min(POOL, 150 + step / 2) * shares[number], 3 * BATCH):
            pool.append(Episode(rng, group[rng.integers(len(group))]))
        batch = [pool.pop(rng.integers(len(pool))) for _ in range(BATCH)]
        loss, wrong_mm2 = look(network, batch, rng)
        for episode in batch:
            if episode.visits_left > 0:
                episode.turn()
                pool.append(episode)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.weights.values(), 1.0, error_if_nonfinite=True)
        yield wrong_mm2.mean().item()


@click.command(help=__doc__)
@click.option("--steps", default=STEPS, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--out", type=Path, default=WEIGHTS_PATH, help="Written anew at each report.")
@click.option(
    "--resume", "done", default=0, metavar="STEP", help="Go on from the weights in --out."
)
def main(steps: int, seed: int, out: Path, done: int) -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    stored = dict(np.load(out)) if done else {}
    # New weights are drawn when they are first used.
    weights = {name: torch.tensor(each).float().requires_grad_() for name, each in stored.items()}
    batches = gradients(TorchNetwork(weights), np.random.default_rng((seed, done)))
    optimisers: dict[str, Soap] = {}
    averages: dict[str, torch.Tensor] = {}
    errors_mm2, start_s = [], time.monotonic()
    for step, error_mm2 in zip(range(done + 1, steps + 1), batches, strict=False):
        pace = min((step - done) / WARM_UP_STEPS, 1) * (1.005 - step / steps)
        share = max(1 - AVERAGING, 10 / (step - done + 9))
        for name, weight in weights.items():
            if weight.grad is not None:
                optimiser = optimisers[name] = optimisers.get(name) or Soap(weight)
                optimiser.step(
                    weight.grad, pace * RATE / max(len(weight), 100) ** 0.5, pace * DECAY
                )
                weight.grad = None
            averages[name] = torch.lerp(averages.get(name, weight), weight, share).detach()
        errors_mm2.append(error_mm2)
        if step % REPORT_STEPS == 0 or step == steps:
            mean_mm2, elapsed_s = np.mean(errors_mm2[-REPORT_STEPS:]), time.monotonic() - start_s
            click.echo(f"step {step}: {mean_mm2:.0f} mm² wrong, {elapsed_s:.0f} s")
            arrays: dict[str, Any] = {name: each.half().numpy() for name, each in averages.items()}
            np.savez_compressed(out, **arrays)


if __name__ == "__main__":
    main()
