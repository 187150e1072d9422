"""SeeGroup's training and evaluation."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import torch.nn.functional as F
from torch import Tensor

from depthsuite.batches import Batch, Layers, ScoredBatch, Split
from depthsuite.errors import InputError
from depthsuite.layered.base import LayeredNetwork, checked
from depthsuite.layered.compact import CompactLayers
from depthsuite.layered.decoding import Components, decode
from depthsuite.layered.losses import LayeredLoss
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.layered.pretrained import start_from
from depthsuite.nn.criterion import Criterion, LossFunction
from depthsuite.nn.optimizers import FusedAdamW
from depthsuite.nn.resizing import size_of
from depthsuite.nn.schedulers import PolynomialDecay
from depthsuite.nn.tokens import cached_tokens
from depthsuite.priors.compact_network import CompactDepth
from depthsuite.runtime.hardware import Precision, autocast, full_precision, pick_dtype
from lightning_modules.base import Experiment
from lightning_modules.layered_scores import LayeredScores
from lightning_modules.optimisation import OptimizerFactory, SchedulerFactory

PAPER_START = "depth-anything/Depth-Anything-V2-Metric-Hypersim-Large/depth_anything_v2_metric_hypersim_vitl.pth"


class SeeGroup(Experiment):
    """The defaults are the supplement's.

    Args:
        network: A layered network or a baseline; by default the paper's ``SeeGroupNetwork``.
        weights: A checkpoint of ours or of the authors to start from.
        pretrained: DINOv2 or Depth Anything V2 weights that an untrained ``SeeGroupNetwork`` starts from.
            ``auto`` is the paper's start for the paper's ViT-L, and none for any other ``SeeGroupNetwork``.
            For ``CompactLayers`` it names the frozen prior, and ``auto`` is ``compact_prior``.
        criterion: Called as ``criterion(components, layers, batch)``; by default ``LayeredLoss``.
        optimizer: A class such as ``torch.optim.SGD``, or a ``partial`` of one; by default ``FusedAdamW``.
        lr: The peak learning rate.
        encoder_lr: The rate of the network's ``backbone``; None trains it at ``lr``.
        cache_tokens: Run a frozen backbone once for each image. Needs ``--data.augment false``.
        inference_precision: As ``LayerEstimator``'s, so that both give the same layers.
        scheduler: Stepped after each batch; by default ``PolynomialDecay``.
    """

    network: LayeredNetwork
    network_type = LayeredNetwork
    default_parts: ClassVar[Mapping[str, Any]] = {
        "network": SeeGroupNetwork,
        "criterion": LayeredLoss,
        "optimizer": FusedAdamW,
        "scheduler": PolynomialDecay,
    }
    gradient_clip = 0.1

    def __init__(
        self,
        network: LayeredNetwork | None = None,
        weights: str | None = None,
        pretrained: str | None = "auto",
        criterion: LayeredLoss | Criterion | LossFunction | None = None,
        optimizer: OptimizerFactory | None = None,
        lr: float = 1e-5,
        encoder_lr: float | None = 1e-6,
        cache_tokens: bool = False,
        inference_precision: Precision = "auto",
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        super().__init__(
            self.part("network", network), weights, lr, self.part("criterion", criterion), optimizer, scheduler
        )
        self.encoder_lr = encoder_lr
        self.inference_precision = inference_precision
        self.scores = LayeredScores()
        self.pretrained = None
        self.cached_encoder: str | None = None
        if isinstance(self.network, SeeGroupNetwork):  # these two options are about its DINOv2
            self.pretrained = _paper_start(self.network) if pretrained == "auto" else pretrained
            self.cached_encoder = self.network.frozen_encoder if cache_tokens else None
            if cache_tokens and not self.cached_encoder:
                raise InputError("cache_tokens needs a frozen backbone. Set --model.network.frozen_encoder.")
        elif isinstance(self.network, CompactLayers):
            self.pretrained = CompactDepth.default_weights if pretrained == "auto" else pretrained
        self.cache_tokens = cache_tokens
        self.save_settings(
            pretrained=pretrained,
            encoder_lr=encoder_lr,
            cache_tokens=cache_tokens,
            inference_precision=inference_precision,
        )

    def forward(self, batch: Batch) -> Layers:
        return decode(self.components(batch))

    def components(self, batch: Batch) -> Components:
        """Every evaluation goes through this, so a subclass that overrides it is scored by its own."""
        with autocast(self.device, pick_dtype(self.device, self.inference_precision)):
            return self.network.components(batch["image"])

    def check_fields(self, split: Split, fields: Collection[str]) -> None:
        if split == "train" and "layers" not in fields:
            raise InputError("Training needs dense layers, which this data lacks. Use LayeredDepthSyn.")
        if split in ("val", "test") and not {"layers", "tuples"} & set(fields):
            raise InputError("Scoring needs true layers or tuples, which this data lacks. Use 'predict'.")

    def on_fit_start(self) -> None:
        # By now a checkpoint to resume has been loaded, and its weights must stay.
        if self.pretrained and self.weights_origin.is_blank:
            if isinstance(self.network, SeeGroupNetwork):
                start_from(self.network, self.pretrained)
            elif isinstance(self.network, CompactLayers):
                self.network.load_prior(self.pretrained)
        self.pretrained = None
        if self.cache_tokens and isinstance(self.network, CompactLayers):
            self.cached_encoder = self.network.frozen_digest()

    def parameter_groups(self) -> list[dict[str, Any]]:
        if self.encoder_lr is None:
            return super().parameter_groups()
        trained = [(name, value) for name, value in self.named_parameters() if value.requires_grad]
        encoder = [value for name, value in trained if name.startswith("network.backbone.")]
        others = [value for name, value in trained if not name.startswith("network.backbone.")]
        return [{"params": others}, {"params": encoder, "lr": self.encoder_lr}]

    def loss(self, batch: Batch) -> Tensor:
        self.check_fields("train", batch.keys())
        image = batch["image"]
        multiple = self.network.size_multiple
        if any(side % multiple for side in size_of(image)):
            raise InputError(f"Training images must be multiples of {multiple} a side; got {size_of(image)}.")
        if self.cached_encoder and isinstance(self.network, SeeGroupNetwork | CompactLayers):
            output = self.network(image, cached_tokens(self.network.encode, self.cached_encoder, image))
        else:
            output = self.network(image)
        components = checked(self.network, output)
        with full_precision(image):
            layers = F.interpolate(batch["layers"], size_of(components.depth), mode="nearest-exact")
            return self.apply_criterion(components, layers, batch)

    def demonstrate(self, frame: Batch) -> tuple[Batch, Layers]:
        return frame, self(frame)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        if "layers" in batch and not self.network.is_baseline:
            super().validation_step(batch, batch_idx)
        self.scores.update(self.components(batch), batch)

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        self.log_totals(self.scores.finish(), "val")

    def test_step(self, batch: Batch, batch_idx: int) -> ScoredBatch:
        components = self.components(batch)
        return {"prediction": components, "scores": self.scores.update(components, batch)}

    def on_test_epoch_end(self) -> None:
        self.log_totals(self.scores.finish(), "test")

    def predict_step(self, batch: Batch, batch_idx: int) -> Layers:
        return self(batch)


def _paper_start(network: SeeGroupNetwork) -> str | None:
    is_papers = network.encoder == "large" and not network.frozen_encoder and not network.settings.get("widths")
    return PAPER_START if is_papers else None
