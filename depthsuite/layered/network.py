"""SeeGroup's network: a DPT head that peels one component off the features at each step."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, islice
from typing import Any, Literal, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from depthsuite.layered.base import COMPONENTS, LayeredNetwork
from depthsuite.layered.decoding import Components
from depthsuite.nn.dinov2 import Dinov2, EncoderSize
from depthsuite.nn.dpt import Fusion, Reassemble, upsample
from depthsuite.nn.enlarging import enlarge_and_convolve, read_out
from depthsuite.nn.folding import fold_down
from depthsuite.nn.resizing import PATCH, imagenet_normalise, network_size, resize, size_of
from depthsuite.weights.sources import AUTHORS_RELEASE

Outputs = Literal["faithful", "weighted", "counted"]


class Head(nn.Module):
    """The paper's decomposer and predictor."""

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
        halved = enlarge_and_convolve(fused, self.halve, [2 * side for side in fused.shape[-2:]])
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
        pairs: list[Any] = list(zip(self.unshare, self.resize, strict=True))
        fine = [fold_down(*pair) for pair in pairs[:2]]

        def remap(tokens: list[Tensor], component: list[Tensor]) -> list[Tensor]:
            coarsest = self.resize[3](self.unshare[3](component[3]), output_size=size_of(tokens[3]))
            levels = fine[0](component[0]), fine[1](component[1]), self.unshare[2](component[2]), coarsest
            stages = zip(tokens, self.project, levels, strict=True)
            return [_take_away(grid, project(level)) for grid, project, level in stages]

        return remap


def _take_away(grid: Tensor, part: Tensor) -> Tensor:
    rest = grid - part
    return (rest * (_norm(grid) / (_norm(rest) + 1e-6))).relu_()


def _norm(grid: Tensor) -> Tensor:
    """Each channel's L2 norm over the tokens; the floor keeps an empty channel's gradient finite."""
    return grid.square().sum((2, 3), keepdim=True).clamp_min(1e-30).sqrt()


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
        maps = 2 if outputs == "faithful" else 3
        self.heads = nn.ModuleList(
            Head(layout.width, stages, shared, hidden, maps) for _ in range(1 if recurrent else COMPONENTS)
        )
        self.remapper = Remapper(layout.width, stages, shared) if recurrent else None
        self.to(memory_format=torch.channels_last)

    def fetched_modules(self) -> list[str]:
        return ["backbone"] if self.frozen_encoder else []

    def low_precision_modules(self) -> list[nn.Module]:
        """All but the output layers."""
        inner = [part for head in self.heads for part in head.children() if part is not head.output]
        return [self.backbone, *inner, *([self.remapper] if self.remapper else [])]

    def encode(self, image: Tensor) -> list[Tensor]:
        """Token maps of a (B, 3, 14h, 14w) image in 0..255."""
        return self.backbone(imagenet_normalise(image))

    def forward(self, image: Tensor, tokens: list[Tensor] | None = None) -> Components:
        """Components of a (B, 3, 14h, 14w) image in 0..255; ``tokens`` may come from ``encode``."""
        tokens, steps = tokens or self.encode(image), []
        size = [side * 4 // 7 if self.coarse else side for side in size_of(image)]
        heads = cycle([(head, head.decompose.folded()) for head in cast(Iterable[Head], self.heads)])
        remap = self.remapper.folded() if self.remapper else None
        for step, (head, decompose) in enumerate(islice(heads, COMPONENTS)):
            component = decompose(tokens)
            if self.recompute and torch.is_grad_enabled():
                steps.append(checkpoint(head, component, size, use_reentrant=False))
            else:
                steps.append(head(component, size))
            if remap and step < COMPONENTS - 1:
                tokens = remap(tokens, component)
        return self._activate(*torch.stack(steps, 2).contiguous().unbind(1))

    def components(self, image: Tensor) -> Components:
        """The inference path: resized in and out as the authors do, to a photo of any size."""
        size = network_size(size_of(image), self.short_side)
        # The authors' resize aliases, and their weights expect it; a small model sees too little that way.
        small = resize(image, size) if self.outputs == "counted" else upsample(image.float(), size)
        return self(small).map(lambda values: upsample(values, size_of(image)))

    def _activate(self, depth: Tensor, scale: Tensor, weight: Tensor | None = None) -> Components:
        if self.outputs == "counted":
            assert weight is not None
            spread = 0.01 + 0.4 * F.softplus(scale)
            return Components(depth.clamp(-9, 9).exp(), spread, None, weight - 1)
        excess = F.softplus(scale).clamp_max(9)
        return Components(20 * F.softplus(depth), 1 + excess, -excess.detach().clamp_min(1e-30).log(), weight)
