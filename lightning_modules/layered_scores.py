"""The scores of layered depth over one pass of the frames."""

import math

import torch
from torch import Tensor, nn

from depthsuite.batches import Batch, unpadded
from depthsuite.errors import InputError
from depthsuite.layered.decoding import Components, decode, decode_tuples
from depthsuite.layered.tuples import KINDS, PADDING
from depthsuite.metrics import LayerErrors, TupleAccuracy
from depthsuite.metrics.dense import FrameMean
from depthsuite.metrics.layered import count_error
from depthsuite.records.units import TUPLE_COUNT


class LayeredScores(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.all_layers = TupleAccuracy()
        self.first_layer = TupleAccuracy()
        self.errors = LayerErrors()
        self.frames = FrameMean()

    def update(self, components: Components, batch: Batch) -> list[dict[str, float]]:
        """Add the frames that are not padding to the totals, and return each one's own scores."""
        if not components.depth.sum().isfinite():
            raise InputError(
                f"The prediction for '{batch['name'][0]}' is NaN or infinite. Check the network and its weights."
            )
        keep = unpadded(batch)
        scores: list[dict[str, float]] = [{} for _ in keep]
        scorable = torch.zeros(len(keep), dtype=torch.bool, device=components.depth.device)
        if "tuples" in batch:
            scorable |= self._add_tuples(components, batch, scores)
        if "layers" in batch:
            scorable |= self._add_dense(components, batch, scores)
        self.frames.update(scorable.float(), scorable)
        return scores

    def finish(self) -> dict[str, Tensor]:
        """The totals over all ranks, if there were any frames. The next pass starts afresh."""
        if not self.frames.update_called:
            return {}
        with self.frames.sync_context():
            totals = {"frames": self.frames.images, "skipped": self.frames.skipped}
        for subset, metric in (("layer_all", self.all_layers), ("layer_first", self.first_layer)):
            if metric.update_called:
                totals |= {f"{subset}/{name}": value for name, value in metric.compute().items()}
                totals |= _tuple_counts(metric, subset)
            metric.reset()
        if self.errors.count_error.update_called:
            totals |= self.errors.compute()
        self.errors.reset()
        self.frames.reset()
        return totals

    def _add_tuples(self, components: Components, batch: Batch, scores: list[dict[str, float]]) -> Tensor:
        """Returns which frames have any tuple."""
        keep = unpadded(batch)
        depth, tuples = (values[keep] for values in decode_tuples(components, batch["tuples"]))
        real = batch["tuples_real"][keep]
        first = batch["tuples_first"][keep][..., None, None]
        of_all_layers = tuples.masked_fill(first, PADDING)
        self.all_layers.update(depth, of_all_layers, real)
        self.first_layer.update(depth, tuples.masked_fill(~first, PADDING), real)
        for index, own in enumerate(scores):
            frame = slice(index, index + 1)
            accuracy = TupleAccuracy().to(depth.device)(depth[frame], of_all_layers[frame], real[frame])
            own |= {f"layer_all/{kind}/all": float(accuracy.get(f"{kind}/all", math.nan)) for kind in KINDS}
        return (tuples[..., 2] != PADDING).flatten(1).any(1)

    def _add_dense(self, components: Components, batch: Batch, scores: list[dict[str, float]]) -> Tensor:
        """Returns which frames have any truth."""
        keep = unpadded(batch)
        depth = decode(components).depth[keep]
        truth = batch["layers"][keep]
        self.errors.update(depth, truth)
        for own, error in zip(scores, count_error(depth, truth).tolist(), strict=True):
            own["count_error"] = error
        return (truth > 0).flatten(1).any(1)


def _tuple_counts(metric: TupleAccuracy, subset: str) -> dict[str, Tensor]:
    """The number of tuples, over all ranks, behind each score. An empty subset has counts of 0, and no scores."""
    with metric.sync_context():
        counts = metric.counts()
    return {
        f"{subset}/{name}/{TUPLE_COUNT}": torch.tensor(total)
        for name, (_, total) in counts.items()
        if total > 0 or name.endswith("/all")
    }
