"""A prompt as an operator writes it: `TEXT`, or `TEXT = COST`."""

import math
import re
import zlib
from collections.abc import Sequence

from ..errors import InputError
from ..results import Prompt
from .vocabulary import normalise

MAX_PROMPTS, MAX_CHARACTERS = 8, 100
AVOID_COST = 0.9
AVOIDING = re.compile(
    r"\b(avoid\w*|beware|(keep|stay|steer) (off|out|away|clear)|(drive|go) a?round"
    r"|(don'?t|do not|never) (drive|go) (on|onto|over|into|through))\b"
)


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a prompt is limited to {MAX_CHARACTERS} characters, not {len(text)}")


def read_prompts(written: Sequence[str]) -> dict[str, tuple[str, float]]:
    """Each one's normalised text and cost, by its name."""
    if len(written) > MAX_PROMPTS:
        raise InputError(f"the limit is {MAX_PROMPTS} prompts, not {len(written)}")
    prompts: dict[str, tuple[str, float]] = {}
    for prompt in written:
        check_length(prompt)
        wording, priced, number = prompt.partition("=")
        text = normalise(wording)
        try:
            cost = float(number) if priced else AVOID_COST * bool(AVOIDING.search(text))
        except ValueError:
            cost = math.nan
        if not 0 <= cost <= 1:
            raise InputError(f"prompt {prompt!r}: the cost after '=' must be 0 to 1")
        if (name := _name(text)) in prompts:
            raise InputError(f"prompt {prompt!r} repeats {prompts[name][0]!r}")
        prompts[name] = text, cost
    return prompts


def describe(prompt: Prompt) -> str:
    cost = f"cost {prompt.cost:g}" if prompt.cost else "no cost"
    return f"{prompt.text!r} finds {prompt.terrain}, as {prompt.term!r}, with {cost}"


def _name(text: str) -> str:
    """Valid in a topic's or a file's name. A checksum stands for letters outside ASCII."""
    words = re.findall("[a-z0-9]+", text)
    if not text.isascii():
        words.append(f"{zlib.crc32(text.encode(errors='replace')):08x}")
    name = "_".join(words)
    return name if name[:1].isalpha() else f"q{name}"
