"""The product's network on torch tensors, for many sessions at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phantommap.learn.adaptive.evidence import Evidence
from phantommap.learn.adaptive.layers import Stage
from phantommap.learn.adaptive.network import Network


class TorchNetwork(Network):
    xp = torch

    def weight(self, name: str, inputs: int, outputs: int, gain: float) -> Tensor:
        if name not in self.weights:
            drawn = torch.randn(inputs, outputs) * gain / inputs**0.5
            self.weights[name] = drawn.requires_grad_()
        return self.weights[name]

    def u_net(self, name: str, stages: list[Stage], levels: dict[int, Tensor], wraps: bool) -> None:
        """In 16 bits where the processor has them, which halves the time."""
        fast = torch.cpu._is_avx512_bf16_supported()
        with torch.autocast("cpu", torch.bfloat16, enabled=fast):
            fine = levels[0]
            levels[0] = start = fine.bfloat16() if fast else fine
            super().u_net(name, stages, levels, wraps)
            levels[0] = fine + (levels[0] - start)

    def plain(self, values: Tensor) -> np.ndarray:
        return values.detach().numpy()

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
        np.concatenate([each.leads for each in sessions], axis=1),
        np.concatenate(members),
        np.concatenate([each.likelihoods for each in sessions]),
        np.concatenate([each.earlier for each in sessions], axis=1),
        np.concatenate([each.geometry for each in sessions]),
    )
    tensors: list[Any] = [*map(torch.from_numpy, arrays), [each.places[0] for each in sessions]]
    return Evidence(*tensors)
