"""SeeGroup's training and evaluation."""

import math
from typing import Any, Literal

import torch
import torch.nn.functional as F
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor, nn

from depthsuite.batches import Batch, Layers, originals
from depthsuite.errors import InputError
from depthsuite.layered.base import LayeredNetwork
from depthsuite.layered.decoding import Components, decode, decode_tuples
from depthsuite.layered.losses import LayeredLoss
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.layered.pretrained import start_from
from depthsuite.layered.tuples import KINDS, PADDING
from depthsuite.metrics import LayerErrors, TupleAccuracy
from depthsuite.metrics.dense import FrameMean
from depthsuite.metrics.layered import count_error
from depthsuite.nn.resizing import network_size, size_of
from depthsuite.nn.tokens import cached_tokens
from depthsuite.runtime.hardware import Precision, autocast, full_precision, pick_dtype
from lightning_modules.base import Experiment


class SeeGroup(Experiment):
    """The defaults are the supplement's. Its gradient clip, 0.1, is in the recipes.

    Args:
        network: SeeGroup's, or a baseline.
        weights: A checkpoint of ours or of the authors to start from.
        pretrained: DINOv2 or Depth Anything V2 weights to start from when there is no checkpoint.
        criterion: The loss terms and their weights.
        optimizer: ``adamw`` decays the rate as (1 - step / total)^0.9; ``muon`` suits a small fresh head.
        encoder_lr: AdamW's rate for the backbone.
        cache_tokens: Run a frozen backbone once for each image. Needs ``--data.augment false``.
        inference_precision: As ``LayerEstimator``'s, so that both give the same layers.
    """

    network: LayeredNetwork

    def __init__(
        self,
        network: LayeredNetwork,
        weights: str | None = None,
        pretrained: str | None = None,
        criterion: LayeredLoss | None = None,
        optimizer: Literal["adamw", "muon"] = "adamw",
        lr: float = 1e-5,
        encoder_lr: float = 1e-6,
        cache_tokens: bool = False,
        inference_precision: Precision = "auto",
    ) -> None:
        super().__init__(network, weights, lr)
        self.pretrained = None if weights else pretrained
        self.criterion, self.optimizer_name, self.encoder_lr = (criterion or LayeredLoss(), optimizer, encoder_lr)
        self.cache_tokens, self.inference_precision = cache_tokens, inference_precision
        if cache_tokens and not network.settings.get("frozen_encoder"):
            raise InputError("cache_tokens needs a frozen backbone. Set --model.network.frozen_encoder.")
        self.accuracy: Any = nn.ModuleDict({"layer_all": TupleAccuracy(), "layer_first": TupleAccuracy()})
        self.errors, self.frames = LayerErrors(), FrameMean()

    def setup(self, stage: str) -> None:
        if stage == "fit" and self.pretrained and isinstance(self.network, SeeGroupNetwork):
            start_from(self.network, self.pretrained)

    def forward(self, batch: Batch) -> Layers:
        return decode(self._components(batch))

    def loss(self, batch: Batch) -> Tensor:
        if "layers" not in batch:
            raise InputError("Training needs dense layers, which this data lacks. Use LayeredDepthSyn.")
        assert isinstance(self.network, SeeGroupNetwork)
        image, tokens = batch["image"], None
        size = network_size(size_of(image), min(size_of(image)))
        if size != size_of(image):
            raise InputError(f"Training images must be multiples of 14 a side, such as {size}; got {size_of(image)}.")
        if self.cache_tokens:
            tokens = cached_tokens(self.network.encode, self.network.settings["frozen_encoder"], image)
        components = self.network(image, tokens)
        with full_precision(image):
            layers = F.interpolate(batch["layers"], size_of(components.depth), mode="nearest-exact")
            terms = self.criterion(components, layers)
        if not self.training:
            # Gradient matching grows as a model finds more layers, so it would pick the wrong checkpoint.
            return terms["intensity"]
        total = terms.pop("total")
        self.log_dict({f"train/{name}": term for name, term in terms.items()})
        return total

    def demonstrate(self, frame: Batch) -> tuple[Batch, Layers]:
        return frame, self(frame)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        if "layers" in batch and isinstance(self.network, SeeGroupNetwork):
            super().validation_step(batch, batch_idx)
        if "tuples" in batch:
            self._score(batch, self._components(batch))

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        self._log_scores("val")

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, Any]:
        components = self._components(batch)
        return {"prediction": components, "scores": self._score(batch, components)}

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def predict_step(self, batch: Batch, batch_idx: int) -> Layers:
        return self(batch)

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        if self.optimizer_name == "muon":
            return super().configure_optimizers()
        groups: list[dict[str, Any]] = [{"params": []}, {"params": [], "lr": self.encoder_lr}]
        for name, value in self.network.named_parameters():
            groups[name.startswith("backbone.")]["params"] += [value] * value.requires_grad
        optimizer = torch.optim.AdamW(groups, self.lr, (0.9, 0.99), weight_decay=0.01, fused=True)
        # Lightning refuses to clip for an optimiser that offers to unscale the gradients itself.
        optimizer._step_supports_amp_scaling = False
        total = self.trainer.estimated_stepping_batches
        return self.scheduled(optimizer, lambda step: max(1 - step / total, 0) ** 0.9)

    def _components(self, batch: Batch) -> Components:
        with autocast(self.device, pick_dtype(self.device, self.inference_precision)):
            return self.network.components(batch["image"])

    def _score(self, batch: Batch, components: Components) -> list[dict[str, float]]:
        """Add the original frames to the totals, and return each one's own scores."""
        keep = originals(batch)
        depth, tuples = (values[keep] for values in decode_tuples(components, batch["tuples"]))
        real, first = batch["tuples_real"][keep], batch["tuples_first"][keep][..., None, None]
        of_all_layers = tuples.masked_fill(first, PADDING)
        self.accuracy["layer_all"].update(depth, of_all_layers, real)
        self.accuracy["layer_first"].update(depth, tuples.masked_fill(~first, PADDING), real)
        scores = [_own_accuracy(*frame) for frame in zip(depth, of_all_layers, real, strict=True)]
        scorable = (tuples[..., 2] != PADDING).flatten(1).any(1)
        if "layers" in batch:
            dense, truth = decode(components).depth[keep], batch["layers"][keep]
            self.errors.update(dense, truth)
            for own, error in zip(scores, count_error(dense, truth).tolist(), strict=True):
                own["count_error"] = error
            scorable |= (truth > 0).flatten(1).any(1)
        self.frames.update(scorable.float(), scorable)
        return scores

    def _log_scores(self, split: str) -> None:
        if not self.frames.update_called:
            return
        with self.frames.sync_context():
            values = {"frames": self.frames.images, "skipped": self.frames.skipped}
        for subset, metric in self.accuracy.items():
            values |= {f"{subset}/{name}": value for name, value in metric.compute().items()}
            metric.reset()
        if self.errors.count_error.update_called:
            values |= self.errors.compute()
        self.log_totals(values, split)
        self.errors.reset()
        self.frames.reset()


def _own_accuracy(depth: Tensor, tuples: Tensor, real: Tensor) -> dict[str, float]:
    """One frame's accuracy on each kind of tuple; NaN for a kind that it lacks."""
    accuracy = TupleAccuracy().to(depth.device)(depth[None], tuples[None], real[None])
    return {f"layer_all/{kind}/all": float(accuracy.get(f"{kind}/all", math.nan)) for kind in KINDS}
