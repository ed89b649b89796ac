"""The network's convolutions, on three levels of the lattice.

Feature maps have the axes (finger, session, row, column, channel).
"""

from typing import NamedTuple

from phantommap.learn.adaptive.arrays import Array, Arrays, fold, unfold

WIDTHS = (16, 40, 64)  # channels at each level, finest first


class Stage(NamedTuple):
    """One step of a U-Net: move to a level, and perhaps apply a residual block there."""

    level: int
    has_block: bool = True


class Layers(Arrays):
    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights

    def weight(self, name: str, inputs: int, outputs: int, gain: float) -> Array:
        return self.weights[name]

    def u_net(self, name: str, stages: list[Stage], levels: dict[int, Array], wraps: bool) -> None:
        """Updates `levels`, which persist from round to round as skip connections."""
        last = 0
        for number, (level, has_block) in enumerate(stages):
            step = f"{name}.{number}"
            if level > last:
                down = self.dense(f"{step}.down", fold(levels[last]), WIDTHS[level])
                levels[level] = levels[level] + down if level in levels else down
            elif level < last:
                up = self.dense(f"{step}.up", levels[last], 4 * WIDTHS[level], 0.3)
                levels[level] = levels[level] + unfold(up)
            if has_block:
                levels[level] = levels[level] + self._block(step, levels[level], level, wraps)
            last = level

    def _block(self, name: str, maps: Array, level: int, wraps: bool) -> Array:
        xp, width = self.xp, WIDTHS[level]
        # The finest level is too large to afford the smoother steps that keep the others alive.
        activate = self.silu if level else self.relu
        if level:
            maps = maps * ((maps * maps).sum(axis=-1, keepdims=True) / width + 0.01) ** -0.5
        kernel = self.weight(f"{name}.kernel", 9 * width, width, 1.4)
        hidden = self.convolve(maps.reshape(-1, *maps.shape[2:]), kernel, wraps).reshape(maps.shape)
        shared = self.dense(f"{name}.fingers", maps.sum(axis=0) / 5, width, 0.5)
        if level == len(WIDTHS) - 1:
            pools = [pool(maps, axis=(2, 3), keepdims=True) for pool in (xp.mean, xp.amax)]
            own = xp.concatenate(pools, axis=-1)
            whole = xp.concatenate([own, xp.zeros_like(own) + own.mean(axis=0)], axis=-1)
            summary = self.silu(self.dense(f"{name}.whole", whole, width))
            shared = shared + self.dense(f"{name}.back", summary, width, 0.3)
        mix = self.weight(f"{name}.mix", width, width, 0.4)
        return (activate(hidden + shared).reshape(-1, width) @ mix).reshape(maps.shape)

    def dense(self, name: str, values: Array, width: int, gain: float = 1.0) -> Array:
        inputs = values.shape[-1]
        result = values.reshape(-1, inputs) @ self.weight(name, inputs, width, gain)
        result += self.weight(f"{name}.bias", 1, width, 0)
        return result.reshape(*values.shape[:-1], width)
