"""Pairs of known disparity, and their calibrations."""

import cv2
import numpy as np
import yaml

from mars_terrain_perception.camera.pinhole import PinholeCamera


def texture(width, height, seed=0):
    noise = np.random.default_rng(seed).normal(size=(height, width)).astype(np.float32)
    mixed = sum(sigma * cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (0.9, 2, 5))
    return (128 + 35 * mixed / mixed.std()).clip(5, 250)


def plane(disparity, width=320, height=240, across=0.0, down=0.0, rows_off=0.0, seed=0):
    """Left, right and truth for a plane whose disparity grows `across` and `down` each pixel."""
    scene = texture(width + 600, height + 20, seed)
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    seen_x = ((x + disparity + down * y) / (1 - across)).astype(np.float32)
    right = cv2.remap(scene, seen_x + 100, y + 10 - rows_off, cv2.INTER_CUBIC)
    left = scene[10 : 10 + height, 100 : 100 + width]
    return *(
        np.rint(i).clip(1, 255).astype(np.uint8) for i in (left, right)
    ), disparity + across * x + down * y


def share_right(disparity, truth, within=0.5):
    """Of the pixels that both eyes see."""
    there = np.arange(truth.shape[1]) - truth
    return np.mean(np.abs(disparity - truth)[(there > 6) & (there < truth.shape[1] - 6)] <= within)


def camera(width=320, height=240, focal=400.0, cx=None, tx=0.0, **changes):
    cx, cy = (width - 1) / 2 if cx is None else cx, (height - 1) / 2
    fields = {
        "k": (focal, 0, cx, 0, focal, cy, 0, 0, 1),
        "r": (1, 0, 0, 0, 1, 0, 0, 0, 1),
        "p": (focal, 0, cx, tx, 0, focal, cy, 0, 0, 0, 1, 0),
    }
    return PinholeCamera(width, height, **fields | changes)


def camera_info_yaml(model):
    matrices = {
        "camera_matrix": model.k,
        "distortion_coefficients": model.d,
        "rectification_matrix": model.r,
        "projection_matrix": model.p,
    }
    content = {
        "image_width": model.width,
        "image_height": model.height,
        "distortion_model": model.model,
    }
    content |= {name: {"data": [float(v) for v in values]} for name, values in matrices.items()}
    return yaml.safe_dump(content, default_flow_style=None)


def save_pair(frame, folder):
    for eye, image, model in zip(
        ("left", "right"), (frame.left, frame.right), frame.cameras, strict=True
    ):
        cv2.imwrite(str(folder / f"{eye}.png"), image)
        (folder / f"{eye}.yaml").write_text(camera_info_yaml(model))
    return folder / "left.png", folder / "right.png"
