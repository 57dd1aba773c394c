"""The matcher without labels: against SGBM where there is truth, and on the real Mars pairs."""

import numpy as np

from mars_terrain_perception import StereoMatcher

from . import data
from .peers import SGBM_CHECKS, bad_2, sgbm_disparity, table


def scores(truth: data.Truth) -> list[float]:
    """Bad-2 in percent: ours, SGBM's, and SGBM's with its own checks on."""
    ours = StereoMatcher(truth.disparities).match(truth.left, truth.right).disparity
    return [
        bad_2(d, truth) for d in (ours, sgbm_disparity(truth), sgbm_disparity(truth, **SGBM_CHECKS))
    ]


def against_sgbm() -> None:
    rows = {name: scores(truth) for name, truth in data.middlebury().items()}
    rows["Middlebury, mean"] = np.mean(list(rows.values()), axis=0).tolist()
    worst = {}
    for name, shoot, count in (("Mars", data.mars_shot, 256), ("streets", data.street_shot, 128)):
        each = np.array([scores(data.truth_of(shoot(index), count)) for index in range(10)])
        rows[f"Simulated {name}, mean of 10"] = each.mean(axis=0).tolist()
        worst[f"Simulated {name}, worst"] = each[
            (each[:, 0] / each[:, 1:].min(axis=1)).argmax()
        ].tolist()
    table(
        "Bad-2, %",
        ["Scene", "Ours", "SGBM", "SGBM with checks", "Ours over the better"],
        [[name, *row, row[0] / min(row[1:])] for name, row in (rows | worst).items()],
    )


def real_pairs() -> None:
    rows, totals = [], np.zeros((2, 2))
    for name in data.navcam_paths():
        result = data.navcam_result(name)
        ties = data.tie_points(result.left, result.right)
        unaided = (
            StereoMatcher(result.disparity_range[1]).match(result.left, result.right).reason == 0
        )
        sky = data.sky_mask(name, result.left)
        hardware = data.hardware_mask(name, result.left) if name in data.HARDWARE else sky & False
        totals += [(unaided[mask].sum(), mask.sum()) for mask in (sky, hardware)]
        rows.append(
            [
                name,
                float(np.median(np.abs(ties[:, 1] - ties[:, 3]))),
                100 * data.agreement(result.disparity, ties),
                *(
                    100 * float(unaided[mask].mean()) if mask.any() else ""
                    for mask in (sky, hardware)
                ),
            ]
        )
    rows.append(["All", "", "", *(100 * totals[:, 0] / totals[:, 1]).tolist()])
    header = [
        "Sol",
        "Row error, px",
        "Tie points that agree, %",
        "Sky matched, %",
        "Hardware matched, %",
    ]
    table("Perseverance pairs", header, rows)
