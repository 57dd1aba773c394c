"""`run DIR`: every stereo pair in a folder, and one census of their rocks."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ..camera.files import read_pair
from ..camera.folders import find_images
from ..camera.products import Pair, pair_eyes
from ..errors import InputError
from ..export import receipt
from ..export.census import Entry, write_census
from ..export.files import write_result
from ..export.staging import staged
from ..results import Result
from ..settings import Settings
from .pair import Job

PAIRS = Path("pairs")


def run_folder(settings: Settings, options: Namespace) -> None:
    root, out = options.left, options.out
    images = find_images([root], out)
    pairs, skipped = pair_eyes(images.values(), options.cameras)
    if not pairs:
        first, why = next(iter(skipped.items()))
        raise InputError(f"{root}: no stereo pair among {len(images)} images; {first}: {why}")
    job = Job(settings, options)
    run = receipt.describe_run(settings, options.goal)
    entries = []
    with tqdm(pairs, unit="pair", disable=None, leave=False) as progress:
        for pair in progress:
            outcome = _process(pair, job, run, options)
            if isinstance(outcome, Entry):
                entries.append(outcome)
            else:
                skipped |= {pair.left: outcome, pair.right: f"skipped with {pair.left}"}
                progress.set_postfix(failed=pairs.index(pair) + 1 - len(entries))
    if not entries:
        first = pairs[0].left
        raise InputError(
            f"none of {len(pairs)} pairs could be processed; {first}: {skipped[first]}"
        )
    skipped = dict(sorted(skipped.items()))
    with staged(out, [*images, *job.inputs]) as folder:
        summary = write_census(entries, skipped, settings, out, folder)

    for path, why in skipped.items():
        print(f"skipped {path}: {why}", file=sys.stderr)
    for entry, told in zip(entries, summary["pairs"], strict=True):
        for warning in (*job.leftovers(out / entry.folder), *told["warnings"]):
            print(f"warning: {entry.left}: {warning}", file=sys.stderr)
    print(
        f"Pairs: {len(entries)} ({sum(entry.reused for entry in entries)} from an earlier run). "
        f"Images skipped: {len(skipped)}. "
        f"Rocks: {summary['rock_count']}, on {summary['measured_area_m2']:.0f} square metres"
    )
    print(f"Wrote {out / 'rocks.csv'} and the files beside it")


def _process(pair: Pair, job: Job, run: str, options: Namespace) -> Entry | str:
    """The pair's entry, or why it has none. A failure to write ends the whole run.

    Where the names do not say which eye is the left, the order that matches better is taken.
    """
    reasons, computed = [], []
    for left, right in pair.orders:
        entry = Entry(left, right, PAIRS / left.with_suffix(""), reused=False)
        paths = options.left / left, options.left / right
        try:
            frame = read_pair(*paths, options.calibration, options.rectified, options.cameras)
            made_from = receipt.fingerprint(frame, run)
            if receipt.is_current(options.out / entry.folder, made_from):
                return replace(entry, reused=True)
            computed.append((*job.compute(frame), entry, made_from))
        except InputError as error:
            reasons.append(" ".join(str(error).split()))
    if not computed:
        return "; and the other way round, ".join(dict.fromkeys(reasons))
    result, route, entry, made_from = max(computed, key=lambda each: _density(each[0]))
    with staged(options.out / entry.folder, [*paths, *job.inputs]) as scratch:
        write_result(result, route, job.settings, entry.left.name, scratch)
        receipt.write_receipt(scratch, made_from)
    return entry


def _density(result: Result) -> float:
    return result.match.density if result.match else 0
