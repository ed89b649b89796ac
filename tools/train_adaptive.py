"""Rebuild the adaptive method's weights from made-up maps. Needs torch (the `train` extra).

python tools/train_adaptive.py
"""

import time
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import torch
from adaptive_training.episodes import LATTICES, Episode
from adaptive_training.soap import Soap
from torch import Tensor
from torch.nn import functional

from phantommap.learn.adaptive.network import REACHES_MM, WEIGHTS_PATH, Evidence, Network

STEPS = 9000
BATCH = 8
POOL = 600  # sessions under way, so that one batch has little in common with the next
RATE = 0.03  # over the root of a weight's inputs, which is its natural size
DECAY = 2e-4  # a step; without it the weights drift up until whole layers fall silent
WARM_UP_STEPS = 100
ROUND_WEIGHTS = (0.1, 0.2, 1.0)
REACH_WEIGHT = 0.3
SITE_WEIGHT = 0.4
AVERAGING = 0.995


class TorchNetwork(Network):
    xp = torch

    def weight(self, name: str, inputs: int, outputs: int, gain: float) -> Tensor:
        if name not in self.weights:
            drawn = torch.randn(inputs, outputs) * gain / inputs**0.5
            self.weights[name] = drawn.requires_grad_()
        return self.weights[name]

    def relu(self, values: Tensor) -> Tensor:
        return values.relu()

    def silu(self, values: Tensor) -> Tensor:
        return functional.silu(values)

    def convolve(self, maps: Tensor, kernel: Tensor, wraps: bool) -> Tensor:
        if wraps:
            maps = torch.cat([maps[:, :, -1:], maps, maps[:, :, :1]], dim=2)
        kernel = kernel.reshape(3, 3, maps.shape[-1], -1).permute(3, 2, 0, 1)
        result = functional.conv2d(maps.permute(0, 3, 1, 2), kernel, padding=(1, int(not wraps)))
        return result.permute(0, 2, 3, 1)

    def add_at(self, values: Tensor, index: Tensor, length: int) -> Tensor:
        first, _, last = values.shape
        places = (torch.arange(first)[:, None] * length + index).reshape(-1)
        sums = torch.zeros(first * length, last).index_add_(0, places, values.reshape(-1, last))
        return sums.reshape(first, length, last)

    def log_softmax(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(0)


def batched(sessions: Sequence[Evidence]) -> Evidence:
    counts = [len(each.nodes) for each in sessions]
    starts = np.cumsum([0, *counts])
    members = [
        np.where(each.members == count, starts[-1], each.members + start)
        for each, count, start in zip(sessions, counts, starts, strict=False)
    ]
    arrays = (
        np.concatenate([each.nodes + n * each.earlier[0].size for n, each in enumerate(sessions)]),
        np.concatenate([each.weights for each in sessions]),
        np.concatenate([each.traits for each in sessions]),
        np.concatenate(members),
        np.concatenate([each.likelihoods for each in sessions]),
        np.concatenate([each.earlier for each in sessions], axis=1),
    )
    nodes, weights, traits, slots, likelihoods, earlier = map(torch.from_numpy, arrays)
    return Evidence(nodes, weights, traits, slots, likelihoods, earlier, sessions[0].wraps)


def look(
    network: TorchNetwork, episodes: Sequence[Episode], rng: np.random.Generator
) -> tuple[Tensor, list[float]]:
    """The loss on these sessions, and figures to watch. Each then asks its next questions."""
    lattice = episodes[0].lattice
    sessions = [episode.evidence() for episode in episodes]
    output = network(batched(sessions))
    rows, cols = (np.arange(rng.integers(2), side, 2) for side in lattice.map_shape)
    down, across = (torch.from_numpy(lattice.spread(*each)) for each in enumerate((rows, cols)))
    truth = torch.from_numpy(np.array([each.truth[rows][:, cols] for each in episodes])).long()
    onehot = (truth == torch.arange(6)[:, None, None, None]).float()
    # Late in a session little is wrong, and that little is what counts.
    progress = torch.tensor([len(each.nodes) * len(each.members) for each in sessions]).sqrt()
    emphasis = ((progress.clamp(max=200) + 15) / 100) ** 0.7

    losses = torch.zeros(len(episodes))
    for weight, logits in zip(ROUND_WEIGHTS, output.logits, strict=True):
        log_chances = network.log_chances(down @ (logits @ across.T))
        surprise = -log_chances.gather(0, truth[None])[0].mean((1, 2))
        losses = losses + weight * surprise

    felt = torch.tensor([label for each in episodes for label in each.felt.values()]).long()
    site_loss = sum(
        weight * -beliefs.gather(0, felt[None]).sum() / (100 * len(episodes))
        for weight, beliefs in zip(ROUND_WEIGHTS, output.site_beliefs, strict=True)
    )

    # The reach is trained to predict how far this cell's error goes with the errors around it.
    chances = log_chances.detach().exp()
    errors = onehot - chances
    spreads = (chances * (1 - chances))[1:]
    worths = []
    for index, reach_mm in enumerate(REACHES_MM):
        near = [
            torch.from_numpy(np.exp(-0.5 * ((axis[:, None] - axis) / reach_mm) ** 2)).float()
            for axis in (rows, cols)
        ]
        shared = (errors * (near[0] @ (errors @ near[1]))).sum(0) / (5 * reach_mm)
        reach = down @ (output.reach[..., index] @ across.T)
        worth = (spreads * reach.clamp(max=5).exp()).sum(0) + 1e-6
        deviance = (worth - shared * (worth + 1e-3).log()).mean((1, 2))
        losses = losses + REACH_WEIGHT * deviance
        worths.append(worth.detach())

    doubt = -(chances * log_chances.detach()).sum(0) / (1.0001 - chances.square().sum(0))
    for number, episode in enumerate(episodes):
        mix, curiosity = rng.random(), rng.uniform(0, 1.5)
        score = worths[0][number].lerp(worths[1][number], mix) * doubt[number] ** curiosity
        episode.advance(rows, cols, chances[:, number].numpy(), score.numpy())
    wrong = 1 - (onehot * (chances == chances.amax(0))).sum(0).mean((1, 2))
    figures = [(emphasis * each.detach()).mean().item() for each in (surprise, 100 * wrong)]
    return (emphasis * losses).mean() + SITE_WEIGHT * site_loss, figures


@click.command(help=__doc__)
@click.option("--steps", default=STEPS, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--out", type=Path, default=WEIGHTS_PATH, help="Written anew every 250 steps.")
def main(steps: int, seed: int, out: Path) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(seed)
    network = TorchNetwork({})
    pools = {
        lattice: [Episode(rng, lattice) for _ in range(max(round(POOL * share), 3 * BATCH))]
        for lattice, share in LATTICES.items()
    }
    optimisers: list[Soap] = []
    averages: dict[str, Tensor] = {}
    history, start_s = [], time.monotonic()
    for step in range(1, steps + 1):
        lattice = list(LATTICES)[rng.choice(len(LATTICES), p=list(LATTICES.values()))]
        pool = pools[lattice]
        chosen = rng.choice(len(pool), BATCH, replace=False)
        loss, figures = look(network, [pool[index] for index in chosen], rng)
        history.append(figures)
        for index in chosen:
            if not pool[index].visits_left:
                pool[index] = Episode(rng, lattice)

        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.weights.values(), 1.0, error_if_nonfinite=True)
        optimisers = optimisers or [Soap(weight) for weight in network.weights.values()]
        pace = min(step / WARM_UP_STEPS, 1.01 - step / steps)
        for optimiser in optimisers:
            optimiser.step(pace * RATE / max(len(optimiser.weight), 100) ** 0.5, pace * DECAY)
        share = max(1 - AVERAGING, 10 / (step + 9))
        for name, weight in network.weights.items():
            averages[name] = torch.lerp(averages.get(name, weight), weight, share).detach()

        if step % 250 == 0 or step == steps:
            surprise, error = np.mean(history[-250:], axis=0)
            elapsed_s = time.monotonic() - start_s
            print(
                f"step {step}: loss {surprise:.4f}, error {error:.2f}%, {elapsed_s:.0f} s",
                flush=True,
            )
            arrays = {name: weight.half().numpy() for name, weight in averages.items()}
            np.savez_compressed(out, **arrays)


if __name__ == "__main__":
    main()
