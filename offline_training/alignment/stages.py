"""APAS's four stages. The last two take prompts alone, so they cannot see a label."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from mars_terrain_perception.errors import InputError

from . import losses
from .judge import QualityNet, evidence
from .prompts import Prompts, Rocks
from .recipe import Recipe
from .sam import Sam


class Pairs(NamedTuple):
    """Boxes, each with two of the reference's candidates."""

    places: Tensor  # in the pool
    boxes: Tensor
    uncertainty: Tensor
    winners: Tensor
    losers: Tensor


def _fit(
    name: str, network: nn.Module, loss: Callable[[int], Tensor], steps: int, rate: float
) -> None:
    # Not the shared trainer: a stage takes seconds, which its start-up, its checkpoints and its
    # logging at each step would multiply, and a comparison takes dozens of them in one process.
    optimiser = torch.optim.AdamW(network.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, max(steps, 20), pct_start=0.1)
    for step in trange(steps, desc=name, leave=False, disable=None):
        optimiser.zero_grad()
        loss(step).backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    optimiser.zero_grad()
    if not nn.utils.parameters_to_vector(network.parameters()).isfinite().all():
        raise InputError(f"training diverged; lower '{name}_rate'")


def tune(plain: Sam, rocks: Rocks, recipe: Recipe) -> Sam:
    """Supervised fine-tuning of the mask decoder. The result is DPO's reference."""
    torch.manual_seed(recipe.seed)
    sam, size = plain.fork(), recipe.batch_size
    drawn = rocks.draw(recipe.tune_steps * size, recipe.jitter)

    def loss(step: int) -> Tensor:
        batch = drawn[step * size : (step + 1) * size]
        return losses.supervised(*sam.in_windows(batch.prompts), *batch.truth())

    _fit("tune", sam.decoder, loss, recipe.tune_steps, recipe.tune_rate)
    return sam


def graded(sam: Sam, rocks: Rocks) -> tuple[Tensor, Tensor, Tensor]:
    """The candidates' logits, the IoU that SAM expects of each, and the IoU that each has."""
    logits, scores = sam.candidates(rocks.prompts)
    truth, known = rocks.truth()
    return logits, scores, losses.overlap((logits > 0) & known, truth)


def examples(reference: Sam, rocks: Rocks, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """For a judge to learn from: what it would see, and each candidate's true IoU."""
    torch.manual_seed(recipe.seed + 1)  # not the boxes that the reference was tuned on
    drawn = rocks.draw(recipe.judge_boxes, recipe.jitter)
    logits, _, ious = graded(reference, drawn)
    return evidence(drawn.prompts, logits), ious


def train_judge(seen: Tensor, ious: Tensor, recipe: Recipe) -> QualityNet:
    torch.manual_seed(recipe.seed)
    judge = QualityNet(seen.shape[1] - 3).to(seen.device)
    objective = losses.ranking if recipe.objective == "rank" else losses.rating

    def loss(step: int) -> Tensor:
        batch = torch.randint(len(seen), (recipe.judge_batch_size,), device=seen.device)
        turned = seen[batch].rot90(step, (2, 3))
        return objective(judge(turned.mT if step % 8 < 4 else turned), ious[batch])

    _fit("judge", judge, loss, recipe.judge_steps, recipe.judge_rate)
    return judge.eval()


@torch.no_grad()
def pair_up(reference: Sam, judge: QualityNet, pool: Prompts) -> Pairs:
    """The judge's first wins. It beats SAM's own answer, or if it is that, the judge's last."""
    parts = []
    for part in pool.chunks(512):
        logits, expected = reference.candidates(part)
        verdict = judge(evidence(part, logits))
        first, answer = verdict.argmax(1), expected.argmax(1)
        beaten = torch.where(first == answer, verdict.argmin(1), answer)
        parts.append((losses.uncertainty(logits), first, beaten))
    places = torch.arange(len(pool), device=pool.boxes.device)
    return Pairs(places, pool.boxes, *map(torch.cat, zip(*parts, strict=True)))


def select(pairs: Pairs, recipe: Recipe) -> Pairs:
    torch.manual_seed(recipe.seed)
    doubt = pairs.uncertainty
    count = min(int((doubt > recipe.threshold).sum()), round(recipe.kept_share * len(doubt)))
    if not count:
        raise InputError(
            f"none of {len(doubt)} boxes is selected (the greatest uncertainty is "
            f"{doubt.max():.3f}); lower 'threshold' or raise 'kept_share'"
        )
    kept = (doubt if recipe.selection == "uncertain" else torch.rand_like(doubt)).topk(count)[1]
    return Pairs(*(each[kept] for each in pairs))


def prefer(reference: Sam, pool: Prompts, pairs: Pairs, recipe: Recipe) -> Sam:
    """DPO on the candidate that is the reference's answer.

    A pair says nothing of the pixels on which its masks agree, nor of the other candidates or
    the expected IoUs. The anchor holds all these to the reference.
    """
    torch.manual_seed(recipe.seed)
    policy, prompts = reference.fork(), pool[pairs.places]
    before, expected = reference.candidates(prompts)
    boxes, answers = torch.arange(len(prompts), device=policy.device), expected.argmax(1)
    winners, losers = before[boxes, pairs.winners] > 0, before[boxes, pairs.losers] > 0

    def loss(_: int) -> Tensor:
        batch = torch.randint(len(prompts), (recipe.batch_size,), device=policy.device)
        logits, scores = policy.in_windows(prompts[batch])
        answer = answers[batch, None, None, None]
        now, then = (each.take_along_dim(answer, 1)[:, 0] for each in (logits, before[batch]))
        drift = losses.divergence(logits, before[batch])
        drift = drift + functional.mse_loss(scores, expected[batch])
        dpo = losses.preference(now, then, winners[batch], losers[batch], recipe.beta)
        return dpo + recipe.anchor * drift

    _fit("prefer", policy.decoder, loss, recipe.prefer_steps, recipe.prefer_rate)
    return policy
