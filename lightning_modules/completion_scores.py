"""The scores of completed depth over one pass of the frames."""

import warnings
from typing import cast

from torch import Tensor, nn

from depthsuite.batches import Batch, unpadded
from depthsuite.errors import InputError
from depthsuite.metrics import SegmentSILog, completion_metrics, score_images
from depthsuite.metrics.dense import ImageMean


class CompletionScores(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.metrics = completion_metrics()
        self.segment_silog = SegmentSILog()

    def update(self, depth: Tensor, batch: Batch) -> list[dict[str, float]]:
        """Add the frames that are not padding to the totals, and return each one's own scores."""
        keep = unpadded(batch)
        depth = depth[keep]
        truth = batch["depth"][keep]
        broken = (~depth.isfinite() & (truth > 0)).flatten(1).any(1).tolist()
        if any(broken):
            name = batch["name"][keep[broken.index(True)]]
            raise InputError(
                f"The prediction for '{name}' is NaN or infinite. Check the network and its weights; "
                "if it is still training, it has diverged, so lower --model.lr."
            )
        if ((depth <= 0) & (truth > 0)).any():
            warnings.warn(
                "Some predicted depths are 0 or negative. They count in rmse and rel, but the inverse and log "
                "metrics treat them as the benchmarks do, and may look better than they are.",
                stacklevel=1,
            )
        self.metrics.update(depth, truth)
        if "segments" in batch:
            self.segment_silog.update(depth, truth, batch["segments"][keep])
        by_metric = score_images(depth, truth)
        return [{name: float(values[index]) for name, values in by_metric.items()} for index in range(len(keep))]

    def finish(self) -> dict[str, Tensor]:
        """The totals over all ranks, if there were any frames. The next pass starts afresh."""
        counter = cast(ImageMean, self.metrics["rmse"])
        if not counter.update_called:
            return {}
        with counter.sync_context():
            totals = {"frames": counter.images, "skipped": counter.skipped}
        totals |= self.metrics.compute()
        if self.segment_silog.update_called:
            totals["silog_segment"] = self.segment_silog.compute()
        self.metrics.reset()
        self.segment_silog.reset()
        return totals
