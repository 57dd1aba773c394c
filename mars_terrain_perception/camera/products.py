"""Which images are the two eyes of one exposure, by their names alone."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from .folders import SUFFIXES


@dataclass(frozen=True)
class Pair:
    left: Path
    right: Path
    order_known: bool = True  # false where the names tell the eyes apart, but not which is left

    @property
    def orders(self) -> list[tuple[Path, Path]]:
        """Left and right, each way round that the names allow."""
        return [(self.left, self.right), (self.right, self.left)][: 1 if self.order_known else 2]


@dataclass(frozen=True)
class Mission:
    """The pattern's unnamed groups are equal for both eyes. What it leaves out may differ."""

    pattern: str
    left: str = "L"
    max_skew_s: float = 2.0
    order_known: bool = True


MISSIONS = (
    # Perseverance's Navcam, Hazcams and Mastcam-Z. Compression and version follow the scale.
    Mission(r"^([NFBRZ])(?P<eye>[LR])(\w\w\d{4}\w)(?P<time>\d{10}_\d{3})(\w{26})"),
    # Curiosity's Navcam and Hazcams. The producer and version follow the sequence.
    Mission(r"^([NFR])(?P<eye>[LR])([AB]\w)(?P<time>\d{9})(\w{21})"),
    # Spirit's and Opportunity's cameras. Pancam's eyes have different filters.
    Mission(r"^([1-4][NFRP])(?P<time>\d{9})([A-Z]{3}[\w#]{4}[A-Z]\d{4})(?P<eye>[LR])\d"),
    # Zhurong's NaTeCam, whose eyes are read out one after the other.
    Mission(r"NATECAM(?P<eye>[AB])(-\w-\d+_SCI_\w_)(?P<time>\d{14})_\d{14}(_\d+)", "B", 60, False),
)
WORDS = (("left", "right"), ("l", "r"))
NUMBERED = ("cam0", "cam1")
# A word ends where the letters end, or where their case rises, as in sensorLeft and leftImage.
WORD = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{})(?:(?![A-Za-z])|(?<=[a-z])(?=[A-Z]))"


def pair_eyes(
    images: Iterable[Path], cameras: Sequence[str] | None = None
) -> tuple[list[Pair], dict[Path, str]]:
    """The pairs, and for every other image why it is in none. `cameras` may name eyes too."""
    skipped: dict[Path, str] = {}
    kept: dict[object, Path] = {}
    groups: dict[tuple[Mission, tuple[str, ...]], tuple[dict[Path, float], ...]]
    groups = defaultdict(lambda: ({}, {}))
    plain: dict[str, Path] = {}
    # Of a product's copies in a folder the first is kept: the best format, then the last version.
    # A namesake in another folder may be something else, such as its class mask.
    for path in sorted(sorted(images, reverse=True), key=_format_rank):
        product = _product(path)
        if (first := kept.setdefault((path.parent, product or path.stem.lower()), path)) != path:
            skipped[path] = f"the same product as {first}"
        elif product:
            mission, shared, eye, time_s = product
            groups[mission, shared][eye][path] = time_s
            skipped[path] = f"no {('right', 'left')[eye]} image of the same exposure"
        else:
            plain[_bare(path).lower()] = path
            skipped[path] = "no other image has its name with left and right exchanged"
    pairs = [pair for (mission, _), eyes in groups.items() for pair in _by_time(mission, *eyes)]
    for words in (*WORDS, cameras or NUMBERED):
        pairs += _by_words(plain, words)
    for pair in pairs:
        del skipped[pair.left], skipped[pair.right]
    return sorted(pairs, key=lambda pair: pair.left), dict(sorted(skipped.items()))


def _format_rank(path: Path) -> int:
    return SUFFIXES.index(path.suffix.lower())


def _bare(path: Path) -> str:
    return path.with_suffix("").as_posix()


def _product(path: Path) -> tuple[Mission, tuple[str, ...], int, float] | None:
    """The mission, what the eyes' names share, the eye (0 is left), and the time in seconds."""
    for mission in MISSIONS:
        if found := re.search(mission.pattern, path.stem.upper(), re.ASCII):
            named = found.re.groupindex.values()
            shared = tuple(part for n, part in enumerate(found.groups(), 1) if n not in named)
            try:
                return mission, shared, int(found["eye"] != mission.left), _seconds(found["time"])
            except ValueError:  # digits that are no date
                return None
    return None


def _seconds(time: str) -> float:
    """A spacecraft clock, or a date and time."""
    if len(time) == 14 and time.isdigit():
        return datetime.strptime(time, "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc).timestamp()
    return float(time.replace("_", "."))


def _by_time(
    mission: Mission, lefts: dict[Path, float], rights: dict[Path, float]
) -> Iterator[Pair]:
    """Of those close enough in time, the nearest among the folders first, and then in time."""
    candidates = sorted(
        (len(Path(os.path.relpath(left, right.parent)).parts), skew_s, left, right)
        for left, left_s in lefts.items()
        for right, right_s in rights.items()
        if (skew_s := abs(left_s - right_s)) <= mission.max_skew_s
    )
    taken: set[Path] = set()
    for _, _, left, right in candidates:
        if taken.isdisjoint((left, right)):
            taken |= {left, right}
            yield Pair(left, right, mission.order_known)


def _by_words(waiting: dict[str, Path], words: Sequence[str]) -> Iterator[Pair]:
    """Takes from `waiting` the paths that differ in the eye's word: everywhere, or once."""
    left_word, right_word = words
    pattern = re.compile(WORD.format(re.escape(left_word)))
    for key, left in list(waiting.items()):
        text = _bare(left)
        places = [found.span() for found in pattern.finditer(text)]
        others = [right_word.join(pattern.split(text))]
        others += [text[:start] + right_word + text[end:] for start, end in reversed(places)]
        for other in map(str.lower, others):
            if other != key and key in waiting and other in waiting:
                yield Pair(waiting.pop(key), waiting.pop(other), words is not NUMBERED)
