"""Wordings for each class, and foreign texts that a model should refuse."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.schema import read_yaml
from mars_terrain_perception.terrain.vocabulary import normalise

SHIPPED_PHRASINGS = Path(__file__).with_name("phrasings.yaml")
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Phrasings:
    classes: dict[str, list[str]]
    foreign: dict[str, list[str]]  # by kind

    @property
    def foreign_texts(self) -> list[str]:
        return [text for texts in self.foreign.values() for text in texts]


def read_phrasings(path: Path | str = "") -> dict[str, Phrasings]:
    """Normalised texts by split. An empty path is the shipped file."""
    path = Path(path or SHIPPED_PHRASINGS)
    content = read_yaml(path)
    with naming(path):
        splits = {
            split: Phrasings(*(_part(content, part, split) for part in ("classes", "foreign")))
            for split in SPLITS
        }
        counts = Counter(
            text
            for split in splits.values()
            for texts in (*split.classes.values(), split.foreign_texts)
            for text in texts
        )
        if repeated := [text for text, count in counts.items() if count > 1]:
            raise InputError(f"{repeated[0]!r} appears twice")
    return splits


def _part(content: dict[str, object], part: str, split: str) -> dict[str, list[str]]:
    groups = content.get(part)
    if not isinstance(groups, dict) or not groups:
        raise InputError(f"'{part}' must hold names, each with lists for {', '.join(SPLITS)}")
    found = {}
    for name, group in groups.items():
        texts = group.get(split) if isinstance(group, dict) else None
        if not (isinstance(texts, list) and texts and all(isinstance(t, str) for t in texts)):
            raise InputError(f"{part}.{name}.{split} must be a list of texts")
        found[str(name)] = [normalise(text) for text in texts]
    return found
