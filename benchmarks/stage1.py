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


def rows(options: Namespace) -> Iterator[str]:
    """The pictures are true disparity, so that the objects to find are really in them."""
    for seed in (11,) if options.quick else (11, 12, 13):
        scene = _scene(seed)
        (peer,) = measure((_stock, seed), warm=False)
        for name, segmenter in {
            "SAM": SamSegmenter(),
            "SAM in float32": SamSegmenter(precision="float32"),
            "graph": GraphSegmenter(),
        }.items():
            (ours,) = measure((_ours, segmenter, seed), warm=name == "graph")
            check = (
                f"object IoU {_object_overlap(ours.output, scene):.2f}, peer {_object_overlap(peer.output, scene):.2f}"
            )
            yield row(f"Segments of 304x228 scene {seed}, {name}", peer, ours, check)


def _scene(seed: int) -> Scene:
    return render_scene(10**9 + seed, "room", (228, 304))


def _object_overlap(labels: np.ndarray, scene: Scene) -> float:
    """Each true object's best IoU with any segment, weighted by the object's area."""
    joint = np.zeros((scene.object_ids.max() + 1, labels.max() + 1))
    np.add.at(joint, (scene.object_ids, labels), 1)
    union = joint.sum(0) + joint.sum(1, keepdims=True) - joint
    return float(np.average((joint / union.clip(1))[:, 1:].max(1, initial=0), weights=joint.sum(1)))


def _ours(segmenter: Segmenter, seed: int) -> Work:
    picture = depth_picture(1 / _scene(seed).layers[0])
    getattr(segmenter, "model", None)
    return lambda: segmenter(picture)


def _stock(seed: int) -> Work:
    picture = np.dstack([depth_picture(1 / _scene(seed).layers[0])] * 3)
    generator = SamAutomaticMaskGenerator(
        load_sam(model_file(SamSegmenter.weights, "model.safetensors", "")).to(pick_device())
    )

    def segment() -> np.ndarray:
        labels = np.zeros(picture.shape[:2], np.int16)
        for label, mask in enumerate(sorted(generator.generate(picture), key=lambda mask: -mask["area"]), 1):
            labels[mask["segmentation"]] = label
        return labels

    return segment
