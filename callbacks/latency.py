"""Latency, split by stage."""

from functools import partial
from statistics import median
from typing import Any

from lightning import Trainer

from callbacks.outputs import RunCallback, data_source
from depthsuite.batches import Batch, frame_of
from depthsuite.priors import Prior, make_prior
from depthsuite.runtime.hardware import seconds


class Latency(RunCallback):
    """Logs ``latency/<stage>_ms``: medians at batch 1 over the first ``frames`` test frames.

    The stages are the prior, run afresh instead of read from the cache, and the network.
    """

    def __init__(self, frames: int = 10) -> None:
        self.frames = frames

    def on_test_start(self, trainer: Trainer, pl_module: Any) -> None:
        prior, _ = data_source(trainer).stage1_models()
        self._prior: Prior | None = make_prior(prior, pl_module.device) if prior else None
        self._times: dict[str, list[float]] = {}

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Batch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        if batch_idx >= self.frames:
            return
        frame = frame_of(batch, 0)
        stages: dict[str, Any] = {}
        if self._prior:
            stages["prior"] = partial(self._prior, frame["image"], frame["name"][0])
        stages["network"] = partial(pl_module, frame)
        for stage, work in stages.items():
            if batch_idx == 0:
                work()  # loads the model and warms its kernels
            self._times.setdefault(stage, []).append(seconds(work, pl_module.device))

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        times = {stage: 1000 * median(values) for stage, values in self._times.items()}
        times["total"] = sum(times.values())
        pl_module.log_dict({f"latency/{stage}_ms": value for stage, value in times.items()}, sync_dist=True)
