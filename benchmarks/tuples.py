"""Tuple scoring against the authors' loop."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import Work, measure, row
from benchmarks.seegroup import peer_module
from depthsuite.layered.decoding import Components, decode_tuples
from depthsuite.layered.tuples import PADDING, Tuples, draw_tuples
from depthsuite.metrics import TupleAccuracy

SIZE = 1080, 1920


def rows(options: Namespace) -> Iterator[str]:
    for count in (20_000,) if options.quick else (20_000, 200_000):
        peer, ours = measure(options.peer and (_theirs, options.peer, count), (_ours, count))
        check = f"{ours.output} right" + (f", peer {peer.output}" if peer else "")
        yield row(f"Decoding and scoring {count:,} tuples of a 1920x1080 photo", peer, ours, check)


def _example(count: int) -> tuple[Components, Tuples]:
    torch.manual_seed(0)
    depth, scale = torch.rand(1, 4, *SIZE) * 5, 1.01 + 1.2 * torch.rand(1, 4, *SIZE)
    truth = (depth * (1 + 0.2 * torch.rand_like(depth))).sort(1).values[0].numpy()
    return Components(depth, scale, -(scale - 1).log()), draw_tuples(truth, round(count / 2.7), 0)


def _ours(count: int) -> Work:
    components, tuples = _example(count)
    metric, (points, real) = TupleAccuracy(), (torch.from_numpy(part)[None] for part in tuples)

    def score() -> int:
        metric.update(*decode_tuples(components, points), real)
        return int(metric.tally[..., 1].sum())

    return score


def _theirs(checkout: Path, count: int) -> Work:
    is_right = peer_module(checkout, "dataset.layereddepth").layereddepth_tuple_correct
    components, tuples = _example(count)
    depth, presence = components.depth[0].numpy(), np.asarray(components.presence)[0]
    listed = [
        (*([x, y, layer // 2] for x, y, layer in points if layer != PADDING), [real])
        for points, real in zip(tuples.points.tolist(), tuples.real.tolist(), strict=True)
    ]
    return lambda: sum(is_right(one, depth, presence) for one in listed)
