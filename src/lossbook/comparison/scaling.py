"""Between the data's own units and those in which a model is trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from lossbook.data.split import matched
from lossbook.inputs import Floats

SCALES = ("minmax", "minmax-all", "standard", None)
WILD = 10  # times as far from the median as any nearer target: a long tail seldom leaves such a gap
MOST_WILD = 0.1  # of the rows: more are a group, which a model may have to reach


@dataclass(frozen=True)
class Scaling:
    """Each column's origin and unit."""

    origin: Floats
    unit: Floats

    @classmethod
    def of(cls, training: Floats, test: Floats, scale: str | None) -> Scaling:
        """Only "minmax-all" looks at the test rows. A constant column keeps its unit."""
        rows = np.concatenate([training, test]) if scale == "minmax-all" else training
        rows = rows.reshape(-1, rows.shape[-1])
        if scale is None:
            return cls(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        span = np.ptp(rows, axis=0)
        origin, unit = (rows.mean(0), rows.std(0)) if scale == "standard" else (rows.min(0), span)
        return cls(origin, np.where(span > 0, unit, 1))

    @classmethod
    def of_targets(cls, training: Floats, test: Floats, scale: str | None) -> Scaling:
        """Wild values, such as a code for "missing", do not set the scale. They are still trained on."""
        middle = np.median(training, axis=0)
        reach = [_before_gap(distances) for distances in np.abs(training - middle).T]
        training, test = (np.where(np.abs(y - middle) > reach, middle, y) for y in (training, test))
        return cls.of(training, test, scale)

    def apply(self, values: Floats) -> Floats:
        return (values - self.origin) / self.unit

    def undo(self, values: Floats) -> Floats:
        return self.origin + self.unit * values


def _before_gap(distances: Floats) -> float:
    """The last distance before the wild ones, or inf if there are none."""
    top = np.sort(distances)[-int(np.ceil(MOST_WILD * len(distances))) - 1 :]
    top = top[top >= np.median(np.unique(distances))]  # beside many zeros, any value would be wild
    return float(top[:-1][top[1:] > WILD * top[:-1]].min(initial=np.inf))


class InOwnUnits(torch.nn.Module):
    """A trained `core` with its scaling: raw features in, (rows, targets) in the targets' own units out."""

    def __init__(
        self, core: torch.nn.Module, features: Scaling, targets: Scaling, clip: bool, names: Any
    ) -> None:
        super().__init__()
        self.core, self.clip, self.names = core.requires_grad_(False), clip, names
        # In float64, so that a feature such as a time stamp keeps its digits until it is scaled.
        self.features = torch.nn.Buffer(torch.tensor(np.stack([features.origin, features.unit])))
        self.targets = torch.nn.Buffer(torch.tensor(np.stack([targets.origin, targets.unit])))

    def forward(self, X: Any) -> torch.Tensor:
        if not isinstance(X, torch.Tensor):
            X = torch.tensor(np.array(matched(X, self.names), dtype=np.float64))
        X = X[:, None] if X.ndim == 1 else X
        if X.shape[-1] != self.features.shape[1]:
            raise ValueError(f"X must be (rows, {self.features.shape[1]} features), not {tuple(X.shape)}")
        scaled = ((X - self.features[0]) / self.features[1]).float()
        prediction = self.core(scaled.clamp(0, 1) if self.clip else scaled).reshape(len(X), -1)
        return self.targets[0] + self.targets[1] * prediction
