"""The SOAP optimiser (Vyas and others, 2024): Adam in the eigenbasis of the gradients."""

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.95, 0.99
REFRESH_STEPS = 40


class Soap:
    """Updates one matrix."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight
        self.mean, self.square = torch.zeros_like(weight), torch.zeros_like(weight)
        self.covariances = [torch.zeros(side, side) for side in weight.shape]
        self.bases = [torch.eye(side) for side in weight.shape]
        self.steps = 0

    @torch.no_grad()
    def step(self, gradient: Tensor, rate: float, decay: float) -> None:
        self.steps += 1
        left, right = self.bases
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        self.square.lerp_((left.T @ gradient @ right).square_(), 1 - MEMORY)
        direction = (left.T @ self.mean @ right).div_(self.square.sqrt().add_(1e-10))
        unbiased = (1 - MEMORY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)
        self.weight.addmm_(left @ direction, right.T, beta=1 - decay, alpha=-rate * unbiased)
        for covariance, side in zip(self.covariances, (gradient, gradient.T), strict=True):
            covariance.addmm_(side, side.T, beta=MEMORY, alpha=1 - MEMORY)
        if self.steps % REFRESH_STEPS == 0 or self.steps in (1, 2, 5, 10, 20):
            self._refresh()

    def _refresh(self) -> None:
        for axis, covariance in enumerate(self.covariances):
            basis = self.bases[axis]
            turned = covariance @ basis / (covariance.trace() + 1e-30) + 1e-7 * basis
            order = (basis * turned).sum(0).argsort(descending=True)
            self.square = self.square.index_select(axis, order)
            self.bases[axis] = torch.linalg.qr(turned[:, order]).Q
