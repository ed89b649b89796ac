"""What the network is trained to get right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from adaptive_training.episodes import STATES, Cells, Episode
from adaptive_training.torch_network import TorchNetwork, batched
from phantommap.learn.adaptive.lattice import PATCH_MM2
from phantommap.learn.adaptive.network import REACHES_MM

ROUND_WEIGHTS = (0.2, 1.0)  # of the last two
REACH_WEIGHT, UNFOUND_WEIGHT, ORDER_WEIGHT = 0.3, 0.3, 0.3
SITE_WEIGHTS = (0.04, 0.15, 0.3)


class Sample(NamedTuple):
    """A session's truth at about as many cells as the lattice has nodes."""

    down: Tensor  # interpolates from the nodes
    across: Tensor
    truth: Tensor  # (2, row, column)
    unfound: Tensor  # (finger, row, column): see `Output.unfound`
    areas: Tensor  # (row, 1), in mm²
    y_mm: Tensor
    x_mm: Tensor  # (column, column): the distance between them, at the middling girth


def _sample(episode: Episode, rng: np.random.Generator) -> tuple[Cells, Cells, Sample]:
    lattice, grid = episode.lattice, episode.lattice.grid
    rows, cols = (
        ((np.arange(count) + rng.random()) * side / count).astype(int)
        for count, side in zip(lattice.node_shape, grid.shape, strict=True)
    )
    truth, regions = (each[:, rows][:, :, cols] for each in (episode.truth, episode.regions))
    unfound = ((truth == np.arange(1, 6)[:, None, None, None]) * episode.sizes[regions]).sum(axis=1)
    y_mm = (rows + 0.5) * grid.cell_mm
    scale = lattice.limb.scale(y_mm)
    areas = scale[:, None] * grid.width_mm * grid.height_mm / len(rows) / len(cols)
    x_mm = lattice.limb.around_mm((cols[:, None] - cols) * grid.cell_mm) * scale.mean()
    parts = lattice.spread(0, rows), lattice.spread(1, cols), truth, unfound, areas, y_mm, x_mm
    return rows, cols, Sample(*(torch.from_numpy(each).float() for each in parts))


def look(
    network: TorchNetwork, episodes: Sequence[Episode], rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The loss on these sessions, and each one's error in mm². Each then asks more questions."""
    sessions = [episode.evidence() for episode in episodes]
    output = network(batched(sessions))
    rows, cols, samples = zip(*(_sample(episode, rng) for episode in episodes), strict=True)
    sample = Sample(*map(torch.stack, zip(*samples, strict=True)))
    first, second = sample.truth.long().unbind(1)
    states = torch.from_numpy(STATES)[first, second]

    def at_cells(maps: Tensor) -> Tensor:
        return sample.down @ (maps @ sample.across.mT)

    # A limb is mostly empty skin, which must not make its regions count for less.
    patches = sample.areas.sum((1, 2), keepdim=True) * states.shape[2] / PATCH_MM2
    # Late in a session little is wrong, and that little is what counts.
    progress = torch.tensor([len(each.nodes) * len(each.members) for each in sessions]).sqrt()
    emphasis = (((progress.clamp(max=200) + 15) / 100) ** 0.7)[:, None, None]
    weights = emphasis * sample.areas / PATCH_MM2 / patches**0.3 / len(episodes)

    losses = torch.zeros(states.shape)
    for weight, at_nodes in zip(ROUND_WEIGHTS, output.logits[1:], strict=True):
        logits = at_cells(at_nodes)
        log_states = network.log_states(logits)
        losses = losses - weight * log_states.gather(0, states[None])[0]
    lead = logits.gather(0, (torch.stack([first, second]) - 1).clamp(min=0))
    losses = losses + ORDER_WEIGHT * (second > 0) * functional.softplus(lead[1] - lead[0])

    true_states = torch.tensor(
        [state for each in episodes for state in each.states.values()]
    ).long()
    site_loss = sum(
        weight * -beliefs.gather(0, true_states[None]).sum() / (100 * len(episodes))
        for weight, beliefs in zip(SITE_WEIGHTS, output.site_beliefs, strict=True)
    )

    # The reach is trained to predict how far this cell's error goes with the errors around it.
    chances = network.marginals(log_states.detach())
    labels = torch.arange(6)[:, None, None, None]
    felt = ((first == labels) | ((second == labels) & (second > 0))).float()
    errors, spreads = felt - chances, (chances * (1 - chances)).clamp(min=0)
    worths = []
    for index, reach_mm in enumerate(REACHES_MM):
        down, across = (
            (-0.5 * (apart_mm / reach_mm).square()).clamp(min=-20).exp()
            for apart_mm in (sample.y_mm[:, None] - sample.y_mm[..., None], sample.x_mm)
        )
        shared = (errors * (down @ (errors * sample.areas @ across))).sum(0) / (20 * reach_mm)
        worth = (spreads[1:] * at_cells(output.reach[..., index]).clamp(max=5).exp()).sum(0) + 1e-6
        losses = losses + REACH_WEIGHT * (worth - shared * (worth + 1e-3).log())
        worths.append(worth.detach())
    # Both are Poisson deviances, which fit a mean.
    log_size = at_cells(output.unfound).clamp(max=3)
    unfound = chances[1:] * log_size.exp()
    losses = losses + UNFOUND_WEIGHT * (unfound - sample.unfound.transpose(0, 1) * log_size).sum(0)

    surprise = -(chances * (chances + 1e-9).log()).sum(0) / (spreads.sum(0) + 1e-4)
    for n, episode in enumerate(episodes):
        refining = worths[0][n].lerp(worths[1][n], rng.random()) * surprise[n].abs() ** rng.random()
        both = torch.stack([refining, unfound[:, n].detach().sum(0)])
        episode.advance(rows[n], cols[n], chances[:, n].numpy(), both.numpy())
    wrong_mm2 = ((errors[1:].abs() > 0.5) * sample.areas).sum((0, 2, 3))
    return (weights * losses).sum() + site_loss, wrong_mm2
