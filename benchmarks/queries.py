"""`python -m benchmarks.queries [BUNDLE]` prints the figures of docs/queries.md."""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

from mars_terrain_perception import InputError, Pipeline, Planner, TerrainQuery, load_settings
from mars_terrain_perception.simulation import CLASSES, Mount, make_scene, navcam, photograph
from mars_terrain_perception.simulation.ground import Terrain
from offline_training.text_guided.phrasings import Phrasings, read_phrasings

SEEDS = range(1000, 1020)  # no shipped model learnt from them
GOAL_M = 7.5, 0.0


def misreadings(query: TerrainQuery, texts: Phrasings) -> tuple[list[str], list[str]]:
    """The phrasings that are refused, and all texts that are answered with a wrong class."""
    refused, wrong = [], []
    for terrain, group in (*texts.classes.items(), ("", texts.foreign_texts)):
        for text in group:
            try:
                wrong += [text] if query.understand(text).terrain != terrain else []
            except InputError:
                refused += [text] if terrain else []
    return refused, wrong


def wording(bundle: str) -> None:
    query = TerrainQuery(bundle, device="cpu")
    for split in ("validation", "test"):
        texts = read_phrasings()[split]
        refused, wrong = misreadings(query, texts)
        phrasings, foreign = sum(map(len, texts.classes.values())), len(texts.foreign_texts)
        print(f"{split}, {phrasings} phrasings and {foreign} foreign texts")
        print(f"  {len(refused)} phrasings refused: {refused}\n  {len(wrong)} wrong: {wrong}")


def paths(bundle: str) -> None:
    """One view of each scene; the metres of path on the true terrain, without and with a prompt."""
    settings = load_settings(changes={"query.model": bundle})
    pipeline, prompts = (
        Pipeline(settings),
        {"sand": "avoid sandy ripples", "bedrock": "avoid bedrock"},
    )
    crossed: dict[str, list[list[float]]] = {terrain: [] for terrain in prompts}
    for seed in SEEDS:
        scene = make_scene(seed, Terrain(rock_cover=0.01, craters=0))
        frame = photograph(scene, navcam(640, 480), Mount(pitch_deg=30)).frame
        tracks = {}
        for prompt in ("", *prompts.values()):
            pipeline.set_prompts([prompt])
            cost_map = pipeline.process(frame).cost_map
            assert cost_map
            path = Planner(settings).plan(cost_map.cost, cost_map.grid, (0, 0, 0), GOAL_M)
            poses = path.poses[:, :2]
            under = scene.ground.weights[scene.ground.nearest(*poses[1:].T)].argmax(axis=-1)
            tracks[prompt] = np.bincount(under, np.hypot(*np.diff(poses, axis=0).T), len(CLASSES))
        for terrain, prompt in prompts.items():
            crossed[terrain].append([tracks[p][CLASSES.index(terrain)] for p in ("", prompt)])
    for terrain, prompt in prompts.items():
        before, after = np.array(crossed[terrain]).T
        print(
            f"{prompt!r}: {before.sum():.1f} m on {terrain} becomes {after.sum():.1f} m; less in "
            f"{(after < before - 0.1).sum()} of {len(SEEDS)} scenes, more in "
            f"{(after > before + 0.1).sum()}"
        )


def speed(bundle: str) -> None:
    frame = photograph(make_scene(SEEDS[0]), navcam(1280, 960), Mount(pitch_deg=30)).frame
    query = TerrainQuery(bundle, 1, "cpu")
    pipeline = Pipeline(load_settings(changes={"query.model": bundle, "threads": 1}), "cpu")
    encoded = query.encode(frame.left)
    print(f"encode: {_cpu_ms(lambda: query.encode(frame.left)):.1f} ms")
    print(f"answer: {_cpu_ms(lambda: query.answer(encoded, 'sand')):.2f} ms")
    for prompts in ([], ["sand = 1"], ["sand = 1", "rock = 1", "bedrock = 1"]):
        pipeline.set_prompts(prompts)
        print(f"a frame with {prompts}: {_cpu_ms(lambda: pipeline.process(frame)):.0f} ms")


def _cpu_ms(work: Callable[[], object]) -> float:
    spans = []
    for _ in range(31):
        start = time.process_time()
        work()
        spans.append(1000 * (time.process_time() - start))
    return statistics.median(spans)


if __name__ == "__main__":
    for part in (wording, paths, speed):
        part("".join(sys.argv[1:2]))
