"""A replay as one HTML file. It is built as a tree, so that no text can become markup."""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..palette import LETHAL_COLOUR
from ..results import Prompt
from ..terrain.prompts import describe
from .pictures import Picture, Pictures
from .scores import MEANINGS
from .tally import SPANS, Timeline

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1b1b; background: #fff;
       max-width: 1200px; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem } h2 { font-size: 1.2rem; margin: 2rem 0 .5rem }
h3 { font-size: 1rem; margin: 1.2rem 0 .3rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 1rem }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.5rem .25rem 0;
         border-bottom: 1px solid #ddd }
th { white-space: nowrap } td:first-child { overflow-wrap: normal }
img { width: 100%; display: block } figure { margin: 0 }
figcaption { font-size: .85rem; color: #555 }
.lead { font-size: 1.15rem }
.bad { border-left: 4px solid #c1121f; background: #fdf0f1; padding: .5rem .8rem }
.frame { display: grid; grid-template-columns: 4fr 4fr 3fr; gap: .6rem }
@media (max-width: 640px) { .frame { grid-template-columns: 1fr } }
"""
KEY = (
    "Red boxes are rocks above the step limit. Maps have x up and y to the left, with a ring at "
    "the camera: purple is cheap, yellow costly, red lethal and grey unknown."
)


def report(summary: dict[str, Any], timeline: Timeline, frames: Sequence[Pictures]) -> str:
    title = f"Replay of {summary['bag']}"
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", content=POLICY, **{"http-equiv": "Content-Security-Policy"}),
        _tag("meta", name="viewport", content="width=device-width"),
        _tag("title", title),
        _tag("style", STYLE),
    )
    body = _tag("body", _tag("h1", title), *_verdict(summary), *_scores(summary))
    body.extend([_tag("h2", "Over time"), _figure(_chart(timeline))])
    for heading, key in (("Dropped frames", "drops"), ("Warnings", "warnings")):
        rows = [(entry["count"], entry["first_s"], entry["reason"]) for entry in summary[key]]
        table = _table(("Count", "First at, s", "Reason"), rows) if rows else _tag("p", "None.")
        body.extend([_tag("h2", heading), table])
    slow = summary["timings_p95_ms"]
    timings = [
        (stage, f"{ms:.1f}", f"{slow[stage]:.1f}") for stage, ms in summary["timings_ms"].items()
    ]
    body.extend([_tag("h2", "Timings"), _table(("Stage", "Median, ms", "95%, ms"), timings)])
    body.extend([_tag("h2", f"Frames: {len(frames)} of {summary['frames']}"), _tag("p", KEY)])
    for frame in frames:
        body.append(_tag("h3", f"Frame {frame.number}, at {frame.at_s:.2f} s"))
        body.append(_tag("div", *map(_figure, frame.panels), **{"class": "frame"}))
    body.extend([_tag("h2", "Set-up"), _table(("Name", "Value"), _set_up(summary))])
    page = _tag("html", head, body, lang="en")
    return "<!doctype html>\n" + tostring(page, "us-ascii", method="html").decode() + "\n"


def _tag(tag: str, /, *content: Element | str, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend([part for part in content if isinstance(part, Element)])
    return element


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Element:
    lines = [_tag("tr", *(_tag("td", str(cell)) for cell in row)) for row in rows]
    return _tag("table", _tag("tr", *(_tag("th", name) for name in header)), *lines)


def _figure(picture: Picture) -> Element:
    source = f"data:image/{picture.format};base64,{base64.b64encode(picture.content).decode()}"
    image = _tag("img", src=source, alt=picture.caption) if picture.format else ""
    return _tag("figure", image, _tag("figcaption", picture.caption))


def headline(summary: dict[str, Any]) -> str:
    return (
        f"{summary['frames']} frames ({summary['posed']} with a pose), {summary['dropped']} "
        f"dropped; {summary['density']:.1%} of the pixels matched"
    )


def _verdict(summary: dict[str, Any]) -> list[Element]:
    failed = [entry["message"] for entry in summary["thresholds"] if not entry["passed"]]
    problems = [_tag("p", text, **{"class": "bad"}) for text in (*summary["damage"], *failed)]
    return [_tag("p", headline(summary), **{"class": "lead"}), *problems]


def _scores(summary: dict[str, Any]) -> list[Element]:
    rows = [
        (name, "not computed" if value is None else f"{value:.3f}", MEANINGS[name])
        for name, value in summary.get("scores", {}).items()
    ]
    if ious := summary.get("iou"):
        each = ", ".join(f"{name} {iou:.3f}" for name, iou in ious.items())
        rows[0] = (*rows[0][:2], f"{rows[0][2]}: {each}")
    no_truth = _tag("p", "The bag holds no truth topics.")
    parts = [
        _tag("h2", "Scores"),
        _table(("Score", "Value", "Meaning"), rows) if rows else no_truth,
    ]
    if checks := summary["thresholds"]:
        results = [("passed" if c["passed"] else "FAILED", c["message"]) for c in checks]
        parts.append(_table(("Threshold", ""), results))
    return parts


def _set_up(summary: dict[str, Any]) -> list[tuple[str, object]]:
    return [
        *((role, topic or "none") for role, topic in summary["topics"].items()),
        *((topic, f"scored {n} frames") for topic, n in summary.get("scored_frames", {}).items()),
        *(("note", note) for note in summary["notes"]),
        *(("prompt", describe(Prompt(**prompt))) for prompt in summary["prompts"]),
        *summary["changed_settings"].items(),
        *((name, summary[name]) for name in ("rectified", "backend", "package_version")),
    ]


def _chart(timeline: Timeline) -> Picture:
    figure = Figure(figsize=(12, 4.6), dpi=120)
    figure.subplots_adjust(0.055, 0.1, 0.99, 0.98)
    density, time, drops = figure.subplots(3, sharex=True)
    times_s, sums = (np.arange(SPANS) + 0.5) * timeline.span_s, timeline.sums
    some, lost = sums["frames"] > 0, sums["dropped"] > 0
    density.plot(times_s[some], 100 * sums["density"][some] / sums["frames"][some], ".-", lw=1)
    density.set(ylabel="matched, %", ylim=(0, 100))
    mean_ms = sums["ms"][some] / sums["frames"][some]
    top_ms = 2 * float(np.percentile(mean_ms, 90, method="lower"))
    time.plot(times_s[some], mean_ms, ".-", lw=1)
    time.set(ylabel="pipeline, ms", ylim=(0, top_ms))
    drops.vlines(times_s[lost], 0, sums["dropped"][lost], LETHAL_COLOUR, lw=3)
    drops.set(ylabel="dropped", ylim=(0, 1.1 * max(sums["dropped"].max(), 1)))
    drops.set_xlabel("seconds into the bag")
    drops.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    content = io.BytesIO()
    figure.savefig(content, format="png")
    caption = f"Each point covers {timeline.span_s:g} s. The first frame also loads the kernels."
    return Picture(caption, "png", content.getvalue())
