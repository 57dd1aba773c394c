"""A run's folder: the record of how it was made, and its checkpoints."""

import json
from dataclasses import asdict
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from torch import nn

from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.export.staging import staged
from mars_terrain_perception.schema import stored_json, update

from .recipes import Kind

FORMAT_VERSION = 1
RECORD = "run.json"


def read_record(run: Path, defaults: Kind) -> tuple[Kind, list[str]]:
    """Its recipe and classes."""
    with stored_json(run / RECORD, FORMAT_VERSION, "the record of a run") as content:
        return update(defaults, content["recipe"]), content["classes"]


def begin(run: Path, recipe: Any, classes: list[str]) -> None:
    """Refuses to go on with a run that was made another way."""
    if (run / RECORD).exists() and (run / "last.ckpt").exists():
        before, known = read_record(run, type(recipe)())
        changed = [name for name, value in vars(before).items() if getattr(recipe, name) != value]
        if changed or known != classes:
            other = ", ".join(changed) or "classes"
            raise InputError(f"{run}: holds a run with other {other}; choose another --out")
        return
    content = {"format_version": FORMAT_VERSION, "classes": classes, "recipe": asdict(recipe)}
    with staged(run) as folder:
        (folder / RECORD).write_text(json.dumps(content, indent=2) + "\n")


def load_best(run: Path, network: nn.Module) -> None:
    with naming(run / "best.ckpt"):
        try:
            stored = torch.load(run / "best.ckpt", "cpu", weights_only=True)["state_dict"]
            kept = {k: v for k, v in stored.items() if not k.startswith("learner.")}
            network.load_state_dict({k.removeprefix("network."): v for k, v in kept.items()})
        except (RuntimeError, KeyError, EOFError, UnpicklingError) as error:
            raise InputError("truncated, or not this run's checkpoint") from error
