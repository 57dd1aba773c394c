"""Intersection over union, while training and for an exported model."""

from collections.abc import Iterable

import torch
from torchmetrics.classification import MulticlassJaccardIndex

from mars_terrain_perception.results import NO_LABEL, Array


class MeanIou(MulticlassJaccardIndex):
    """The mean over the first `labelled` classes. Predicting a later one counts as a miss."""

    def __init__(self, classes: int, labelled: int) -> None:
        super().__init__(classes, average="none", ignore_index=NO_LABEL, validate_args=False)
        self.labelled = labelled

    def per_class(self) -> torch.Tensor:
        return super().compute()[: self.labelled]

    def compute(self) -> torch.Tensor:
        return self.per_class().mean()


def iou_percent(
    pairs: Iterable[tuple[Array, Array]], classes: int, labelled: list[str]
) -> dict[str, float]:
    """IoU by class name, and their mean, pooled over (prediction, label) pairs."""
    metric = MeanIou(classes + 1, len(labelled))  # one more, for pixels given no label
    for prediction, label in pairs:
        predicted = torch.from_numpy(prediction).long().clamp(max=classes)
        metric.update(predicted[None], torch.from_numpy(label).long()[None])
    values = [*metric.per_class().tolist(), float(metric.compute())]
    return {name: round(100 * v, 2) for name, v in zip([*labelled, "mean"], values, strict=True)}
