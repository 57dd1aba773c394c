"""The losses and the uncertainty. Masks are [box, candidate, row, column], in a box's window."""

import torch
from torch import Tensor
from torch.nn import functional

PIXELS = (-2, -1)


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of boolean masks, which is 1 where both are empty."""
    union = (first | second).sum(PIXELS)
    return torch.where(union > 0, (first & second).sum(PIXELS) / union.clamp(min=1), 1.0)


def uncertainty(logits: Tensor) -> Tensor:
    """[box]: one less the mean IoU of the three pairs of candidates."""
    masks = logits > 0
    return 1 - overlap(masks, masks.roll(1, 1)).mean(1)


def supervised(logits: Tensor, scores: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy and Dice of the best candidate alone, which keeps the three apart, and the
    error of the IoU that SAM expects of each."""
    target, said = truth.float().expand_as(logits), logits.sigmoid() * known
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    entropy = (entropy * known).sum(PIXELS) / known.sum(PIXELS).clamp(min=1)
    dice = 1 - (2 * (said * target).sum(PIXELS) + 1) / ((said + target).sum(PIXELS) + 1)
    expected = functional.l1_loss(scores, overlap((logits > 0) & known, truth))
    return (entropy + dice).amin(1).mean() + expected


def ranking(scores: Tensor, ious: Tensor) -> Tensor:
    """Bradley and Terry's loss, over the pairs of candidates that are not tied."""
    better = ious[:, :, None] > ious[:, None]
    losses = functional.softplus(scores[:, None] - scores[:, :, None])
    return (losses * better).sum() / better.sum().clamp(min=1)


def rating(scores: Tensor, ious: Tensor) -> Tensor:
    return functional.mse_loss(scores.sigmoid(), ious)


def preference(
    logits: Tensor, reference: Tensor, winner: Tensor, loser: Tensor, beta: float
) -> Tensor:
    """DPO, for masks [box, row, column] whose pixels are Bernoulli variables.

    log p(winner) - log p(loser) is then the sum of (winner - loser) * logits. It is divided by
    the area where the two differ, so that one beta suits every pair.
    """
    difference = winner.float() - loser.float()
    margin = (difference * (logits - reference)).sum(PIXELS)
    return -functional.logsigmoid(beta * margin / difference.abs().sum(PIXELS).clamp(min=1)).mean()


def divergence(logits: Tensor, reference: Tensor) -> Tensor:
    """The mean Kullback-Leibler divergence of a pixel, from the reference's."""
    gaps = functional.softplus(logits) - functional.softplus(reference)
    return (gaps - reference.sigmoid() * (logits - reference)).mean()
