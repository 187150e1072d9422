"""Segmenting a prior: the stock SAM generator, our SAM prompting, and the graph segmenter."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from segment_anything import SamAutomaticMaskGenerator

from benchmarks.harness import Work, measure, row
from depthsuite.completion.segmenters import GraphSegmenter, Segmenter, depth_picture
from depthsuite.completion.segmenters.sam import SamSegmenter
from depthsuite.completion.segmenters.sam_network import load_sam
from depthsuite.runtime.hardware import pick_device
from depthsuite.scenes import Scene, render_scene
from depthsuite.weights.hub import model_file

FIRST_SCENE_SEED = 10**9


def rows(options: Namespace) -> Iterator[str]:
    """The pictures are true disparity, so that the objects to find are really in them."""
    seeds = (11,) if options.quick else (11, 12, 13)
    for seed in seeds:
        scene = _scene(seed)
        (peer,) = measure((_stock, seed), warm=False)
        peer_iou = _object_overlap(peer.output, scene)
        segmenters = {
            "SAM": SamSegmenter(),
            "SAM in float32": SamSegmenter(precision="float32"),
            "graph": GraphSegmenter(),
        }
        for name, segmenter in segmenters.items():
            (ours,) = measure((_ours, segmenter, seed), warm=isinstance(segmenter, GraphSegmenter))
            check = f"object IoU {_object_overlap(ours.output, scene):.2f}, peer {peer_iou:.2f}"
            yield row(f"Segments of 304x228 scene {seed}, {name}", peer, ours, check)


def _scene(seed: int) -> Scene:
    return render_scene(FIRST_SCENE_SEED + seed, "room", (228, 304))


def _object_overlap(labels: np.ndarray, scene: Scene) -> float:
    """Each true object's best IoU with any segment, weighted by the object's area."""
    intersection = np.zeros((scene.object_ids.max() + 1, labels.max() + 1))  # objects by segments
    np.add.at(intersection, (scene.object_ids, labels), 1)
    object_area = intersection.sum(1)
    segment_area = intersection.sum(0)
    union = object_area[:, None] + segment_area - intersection
    iou = intersection / union.clip(1)
    best_iou = iou[:, 1:].max(1, initial=0)  # label 0 is no segment
    return float(np.average(best_iou, weights=object_area))


def _disparity_picture(seed: int) -> np.ndarray:
    return depth_picture(1 / _scene(seed).layers[0])


def _ours(segmenter: Segmenter, seed: int) -> Work:
    picture = _disparity_picture(seed)
    if isinstance(segmenter, SamSegmenter):
        _ = segmenter.model  # loads the weights before the timing starts
    return lambda: segmenter(picture)


def _stock(seed: int) -> Work:
    picture = np.dstack([_disparity_picture(seed)] * 3)
    weights = model_file(SamSegmenter.weights, "model.safetensors", remedy="")
    generator = SamAutomaticMaskGenerator(load_sam(weights).to(pick_device()))

    def segment() -> np.ndarray:
        labels = np.zeros(picture.shape[:2], np.int16)
        largest_first = sorted(generator.generate(picture), key=lambda mask: mask["area"], reverse=True)
        for label, mask in enumerate(largest_first, start=1):
            labels[mask["segmentation"]] = label
        return labels

    return segment
