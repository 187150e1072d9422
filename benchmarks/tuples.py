"""Tuple scoring against the authors' loop."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import Work, measure, row
from benchmarks.seegroup import peer_module
from depthsuite.layered.decoding import Components, decode_tuples
from depthsuite.layered.tuples import LAYER_IDS, PADDING, Tuples, draw_tuples
from depthsuite.metrics import TupleAccuracy
from depthsuite.metrics.tuples import OUTCOMES

SIZE = 1080, 1920
COUNTS = (20_000, 200_000)
# These layers are never absent, so there are no fake tuples, and each of the three kinds gets 90% of its count.
TUPLES_PER_COUNT = 2.7


def rows(options: Namespace) -> Iterator[str]:
    counts = COUNTS[:1] if options.quick else COUNTS
    for count in counts:
        peer_case = (_theirs, options.peer, count) if options.peer else None
        peer, ours = measure(peer_case, (_ours, count))
        check = f"{ours.output} right"
        if peer:
            check += f", peer {peer.output}"
        yield row(f"Decoding and scoring {count:,} tuples of a 1920x1080 photo", peer, ours, check)


def _example(count: int) -> tuple[Components, Tuples]:
    """Random components, and about ``count`` tuples drawn from a truth up to 20% behind them."""
    torch.manual_seed(0)
    depth = torch.rand(1, 4, *SIZE) * 5
    scale = 1.01 + 1.2 * torch.rand(1, 4, *SIZE)  # a component with a scale above 2 or so is absent
    components = Components(depth, scale, presence=-(scale - 1).log())
    perturbed = depth * (1 + 0.2 * torch.rand_like(depth))
    truth = perturbed.sort(1).values[0].numpy()
    return components, draw_tuples(truth, round(count / TUPLES_PER_COUNT), seed=0)


def _ours(count: int) -> Work:
    components, tuples = _example(count)
    points = torch.from_numpy(tuples.points)[None]
    real = torch.from_numpy(tuples.real)[None]
    metric = TupleAccuracy()

    def score() -> int:
        metric.update(*decode_tuples(components, points), real)
        return int(metric.tally[..., OUTCOMES.index("right")].sum())

    return score


def _theirs(checkout: Path, count: int) -> Work:
    is_right = peer_module(checkout, "dataset.layereddepth").layereddepth_tuple_correct
    components, tuples = _example(count)
    depth = components.depth[0].numpy()
    presence = np.asarray(components.presence)[0]
    # Their format: each point as [x, y, layer from 0], and then [whether the tuple is real].
    their_tuples = []
    for points, real in zip(tuples.points.tolist(), tuples.real.tolist(), strict=True):
        their_points = [[x, y, LAYER_IDS.index(layer_id)] for x, y, layer_id in points if layer_id != PADDING]
        their_tuples.append((*their_points, [real]))
    return lambda: sum(is_right(one, depth, presence) for one in their_tuples)
