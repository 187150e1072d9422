"""SeeGroup's network: a DPT head that peels one component off the features at each step."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from depthsuite.layered.base import COMPONENTS, LayeredNetwork
from depthsuite.layered.decoding import Components
from depthsuite.nn.dinov2 import Dinov2, EncoderSize
from depthsuite.nn.dpt import Fusion, Reassemble, upsample
from depthsuite.nn.enlarging import enlarge_and_convolve, read_out
from depthsuite.nn.folding import Layer, fold_down
from depthsuite.nn.resizing import PATCH, imagenet_normalise, network_size, resize, size_of
from depthsuite.weights.sources import AUTHORS_RELEASE

Outputs = Literal["faithful", "weighted", "counted"]

COARSE_PATCH = 8  # output pixels along a side of a patch, with ``coarse``
EPSILON = 1e-6  # keeps a divisor above 0
TINY = 1e-30  # keeps a logarithm, and the gradient of a square root, finite

# The paper's activations.
DEPTH_GAIN = 20
MIN_SCALE = 1
MAX_SCALE = 10

# The counted model's activations. Its scale is in log depth.
MAX_LOG_DEPTH = 9
COUNTED_MIN_SCALE = 0.01
COUNTED_SCALE_GAIN = 0.4
WEIGHT_LOGIT_SHIFT = -1  # four untrained components then add up to about one layer


class Head(nn.Module):
    """The paper's decomposer and predictor.

    Args:
        token_width: Channels of the encoder's tokens.
        widths: Channels of the four stages.
        shared: Channels of every level of a component's pyramid.
        hidden: Channels in each output head.
        maps: The number of output maps: depth, scale and perhaps a weight.
    """

    def __init__(self, token_width: int, widths: Sequence[int], shared: int, hidden: int, maps: int) -> None:
        super().__init__()
        self.decompose = Reassemble(token_width, widths, shared)
        self.fusion = Fusion(shared)
        self.halve = nn.Conv2d(shared, shared // 2, 3, padding=1)
        # One small head for each output map, side by side in one convolution.
        self.hidden = nn.Conv2d(shared // 2, maps * hidden, 3, padding=1)
        self.output = nn.Conv2d(maps * hidden, maps, 1, groups=maps)

    def forward(self, component: list[Tensor], size: Sequence[int]) -> Tensor:
        """The float32 (B, maps, H, W) outputs, before activation, of a pyramid from ``decompose``."""
        fused = self.fusion(component)
        doubled_size = [2 * side for side in fused.shape[-2:]]
        halved = enlarge_and_convolve(fused, self.halve, doubled_size)
        return read_out(halved, self.hidden, self.output, size)


class Remapper(nn.Module):
    """Maps a component back to the tokens, and takes it away from them."""

    def __init__(self, token_width: int, widths: Sequence[int], shared: int) -> None:
        super().__init__()
        self.unshare = nn.ModuleList(nn.ConvTranspose2d(shared, width, 3, padding=1, bias=False) for width in widths)
        self.resize = nn.ModuleList(
            [
                nn.Conv2d(widths[0], widths[0], 4, stride=4),
                nn.Conv2d(widths[1], widths[1], 2, stride=2),
                nn.Identity(),
                nn.ConvTranspose2d(widths[3], widths[3], 3, stride=2, padding=1),
            ]
        )
        self.project = nn.ModuleList(nn.Conv2d(width, token_width, 1) for width in widths)

    def folded(self) -> Callable[[list[Tensor], list[Tensor]], list[Tensor]]:
        """With the current weights, a function from tokens and a component to the tokens that remain."""

        def fold(level: int) -> Layer:
            return fold_down(cast(nn.ConvTranspose2d, self.unshare[level]), cast(nn.Conv2d, self.resize[level]))

        shrink_by_4 = fold(0)
        shrink_by_2 = fold(1)

        def remap(tokens: list[Tensor], component: list[Tensor]) -> list[Tensor]:
            at_token_size = [
                shrink_by_4(component[0]),
                shrink_by_2(component[1]),
                self.unshare[2](component[2]),
                self.resize[3](self.unshare[3](component[3]), output_size=size_of(tokens[3])),
            ]
            stages = zip(tokens, self.project, at_token_size, strict=True)
            return [_subtract(grid, project(level)) for grid, project, level in stages]

        return remap


def _subtract(tokens: Tensor, component: Tensor) -> Tensor:
    """``relu(tokens - component)`` on (B, C, h, w) maps, with the difference rescaled to each channel's norm."""
    rest = tokens - component
    gain = _channel_norms(tokens) / (_channel_norms(rest) + EPSILON)
    return (rest * gain).relu_()


def _channel_norms(tokens: Tensor) -> Tensor:
    """The (B, C, 1, 1) L2 norms over the tokens; the floor keeps an empty channel's gradient finite."""
    return tokens.square().sum((2, 3), keepdim=True).clamp_min(TINY).sqrt()


class SeeGroupNetwork(LayeredNetwork):
    """Predicts four Laplace components for each pixel.

    Args:
        encoder: The DINOv2 size.
        frozen_encoder: A DINOv2 hub id or folder to load and freeze. Exports then hold the head alone.
        widths: The four stages' channels and the shared width; by default Depth Anything V2's.
        hidden: Channels in each output head.
        coarse: Run the output heads at 4/7 of the input's size, which halves a narrow head's cost.
        recurrent: False is the paper's ablation with four independent heads.
        outputs: ``faithful`` is the paper's depth and scale. ``weighted`` adds a mixture weight,
            for that ablation. ``counted`` is ours: a weight that says whether a layer exists.
        short_side: The photo's short side at inference.
        recompute: Recompute activations in the backward pass, to train in far less memory.
    """

    default_weights = AUTHORS_RELEASE
    builds_empty = True
    size_multiple = PATCH

    def __init__(
        self,
        encoder: EncoderSize = "large",
        frozen_encoder: str | None = None,
        widths: Sequence[int] | None = None,
        hidden: int = 32,
        coarse: bool = False,
        recurrent: bool = True,
        outputs: Outputs = "faithful",
        short_side: int = 518,
        recompute: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.frozen_encoder = frozen_encoder
        self.coarse = coarse
        self.outputs = outputs
        self.short_side = short_side
        self.recompute = recompute
        self.backbone = Dinov2(encoder, recompute)
        if frozen_encoder:
            self.backbone.requires_grad_(False).load_pretrained(frozen_encoder)
        layout = self.backbone.layout
        *stages, shared = widths or (*layout.stage_widths, layout.shared_width)
        maps = 2 if outputs == "faithful" else 3  # depth, scale and perhaps a weight
        head_count = 1 if recurrent else COMPONENTS
        self.heads = nn.ModuleList(Head(layout.width, stages, shared, hidden, maps) for _ in range(head_count))
        self.remapper = Remapper(layout.width, stages, shared) if recurrent else None
        self.to(memory_format=torch.channels_last)

    def fetched_modules(self) -> list[str]:
        return ["backbone"] if self.frozen_encoder else []

    def low_precision_modules(self) -> list[nn.Module]:
        """All but the output layers."""
        modules: list[nn.Module] = [self.backbone]
        for head in self.heads:
            modules += [part for part in head.children() if part is not head.output]
        if self.remapper is not None:
            modules.append(self.remapper)
        return modules

    def encode(self, image: Tensor) -> list[Tensor]:
        """Token maps of a (B, 3, 14h, 14w) image in 0..255."""
        return self.backbone(imagenet_normalise(image))

    def forward(self, image: Tensor, tokens: list[Tensor] | None = None) -> Components:
        """Components of a (B, 3, 14h, 14w) image in 0..255; ``tokens`` may come from ``encode``."""
        tokens = tokens or self.encode(image)
        size = list(size_of(image))
        if self.coarse:
            size = [side * COARSE_PATCH // PATCH for side in size]
        heads = list(cast(Iterable[Head], self.heads))
        decomposers = [head.decompose.folded() for head in heads]
        remap = None if self.remapper is None else self.remapper.folded()

        outputs = []
        for step in range(COMPONENTS):
            index = step % len(heads)  # a recurrent network has one head for all steps
            component = decomposers[index](tokens)
            if self.recompute and torch.is_grad_enabled():
                outputs.append(checkpoint(heads[index], component, size, use_reentrant=False))
            else:
                outputs.append(heads[index](component, size))
            if remap is not None and step < COMPONENTS - 1:
                tokens = remap(tokens, component)
        stacked = torch.stack(outputs, 2).contiguous()  # (B, maps, components, H, W)
        return self._activate(*stacked.unbind(1))

    def components(self, image: Tensor) -> Components:
        """The inference path: resized in and out as the authors do, to a photo of any size."""
        size = network_size(size_of(image), self.short_side)
        # The authors' resize aliases, and their weights expect it; a small model sees too little that way.
        small = resize(image, size) if self.outputs == "counted" else upsample(image.float(), size)
        return self(small).map(lambda values: upsample(values, size_of(image)))

    def _activate(self, raw_depth: Tensor, raw_scale: Tensor, weight_logit: Tensor | None = None) -> Components:
        if self.outputs == "counted":
            assert weight_logit is not None
            return Components(
                depth=raw_depth.clamp(-MAX_LOG_DEPTH, MAX_LOG_DEPTH).exp(),
                scale=COUNTED_MIN_SCALE + COUNTED_SCALE_GAIN * F.softplus(raw_scale),
                weight_logit=weight_logit + WEIGHT_LOGIT_SHIFT,
            )
        excess_scale = F.softplus(raw_scale).clamp_max(MAX_SCALE - MIN_SCALE)
        return Components(
            depth=DEPTH_GAIN * F.softplus(raw_depth),
            scale=MIN_SCALE + excess_scale,
            presence=-excess_scale.detach().clamp_min(TINY).log(),
            weight_logit=weight_logit,
        )
