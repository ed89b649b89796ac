"""What the network is trained to get right."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from adaptive_training.episodes import Episode
from adaptive_training.torch_network import TorchNetwork, batched
from phantommap.learn.adaptive.network import REACHES_MM

ROUND_WEIGHTS = (0.05, 0.15, 1.0)
REACH_WEIGHT = 0.3
SITE_WEIGHTS = (0.04, 0.15, 0.3)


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
        for weight, beliefs in zip(SITE_WEIGHTS, output.site_beliefs, strict=True)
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
    return (emphasis * losses).mean() + site_loss, figures
