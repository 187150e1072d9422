"""A refiner for the pixels that are glass. It sees only ratios of depths, so it has no unit."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.batches import Completion
from depthsuite.completion.fitting.alignment import typical_depth
from depthsuite.completion.fitting.local_fit import signed_log
from depthsuite.completion.glass.planes import fill_with_planes
from depthsuite.completion.refiner import Refiner
from depthsuite.completion.synthesis.filters import window_minimum
from depthsuite.nn.pointwise import convolve_pixels, join_channels
from depthsuite.nn.resizing import halve, high_pass, size_of
from depthsuite.nn.unet import UNet
from depthsuite.runtime.hardware import full_precision

INPUT_CHANNELS = 26
SUBPIXELS = 4  # the full-size pixels in a half-size one
# The head's outputs, and the channels of each.
OUTPUTS = {"blend_logits": 3, "offset": SUBPIXELS, "log_uncertainty": SUBPIXELS}
OFFSET_GAIN = 0.1  # in log depth
LOG_UNCERTAINTY_START = -3
LOG_UNCERTAINTY_RANGE = (-6, 1)
SUPPORT_GAIN = 3
LOG_SUPPORT_RANGE = (-12, 6)
# Readings on glass, and gaps, weigh this little. They count only where an image has nothing better.
GLASS_WEIGHT = 1e-9
GAP_WEIGHT = 1e-18


class GlassRefiner(Refiner):
    """Finds the readings that glass rests on or is set in, spans planes between them, and adds the glass's shape.

    Its depth means something only inside ``glass``.

    Args:
        widths: The U-Net's channels, from half size down.
    """

    default_weights = "glass_refiner"
    needs_prior = False

    def __init__(self, widths: Sequence[int] = (32, 48, 64, 96, 96)) -> None:
        super().__init__()
        width = widths[0]
        self.unet = UNet(INPUT_CHANNELS, widths)
        self.support = nn.Conv2d(width, 1, 1)
        self.body = nn.Sequential(nn.Conv2d(width + 2, width, 3, padding=1), nn.ReLU())
        self.controls = nn.Conv2d(width, sum(OUTPUTS.values()), 1)
        for parameter in (*self.support.parameters(), *self.controls.parameters()):
            nn.init.zeros_(parameter)
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor, prior: Tensor, sparse: Tensor, glass: Tensor) -> Completion:  # type: ignore[override]
        """``glass`` is a bool (B, 1, H, W) mask."""
        height, width = size_of(sparse)
        to_even_size = 0, width % 2, 0, height % 2
        unit = typical_depth(sparse)
        with torch.no_grad(), full_precision(sparse):
            readings = _Readings(F.pad(sparse / unit, to_even_size), F.pad(glass.float(), to_even_size))
            inputs = readings.features(F.pad(image.float() / 255, to_even_size, mode="replicate"))
        features = self.unet(inputs)
        log_support = SUPPORT_GAIN * convolve_pixels(self.support, features.permute(0, 2, 3, 1))
        with full_precision(sparse):
            supported = readings.log_planes(log_support.clamp(*LOG_SUPPORT_RANGE).exp() * readings.lean_off_glass)
            candidates = torch.cat([supported, readings.around, readings.everywhere], 1)
            differences = signed_log(supported - candidates[:, 1:]).detach()
        features = self.body(join_channels(features, differences))
        outputs = convolve_pixels(self.controls, features.permute(0, 2, 3, 1))
        with full_precision(sparse):
            blend_logits, offset, log_uncertainty = outputs.split(list(OUTPUTS.values()), 1)
            blend = (candidates * blend_logits.softmax(1)).sum(1, keepdim=True)
            depth = F.pixel_shuffle(blend + OFFSET_GAIN * offset, 2).exp() * unit
            share = (F.pixel_shuffle(log_uncertainty, 2) + LOG_UNCERTAINTY_START).clamp(*LOG_UNCERTAINTY_RANGE).exp()
        return Completion(depth[..., :height, :width], (share * depth.detach())[..., :height, :width])


class _Readings:
    """A batch's readings at half size, and the planes through them.

    Args:
        sparse: (B, 1, H, W) depth over its typical value. H and W are even.
        glass: 1 on glass and 0 elsewhere, in the same shape.

    Attributes:
        around: (B, 1, H / 2, W / 2) log depth of the planes through the readings off glass.
        everywhere: The same, through all readings.
        lean_off_glass: The weights that the learned ones start from.
    """

    def __init__(self, sparse: Tensor, glass: Tensor) -> None:
        self.glass = glass
        self.valid = (sparse > 0).float()
        self.log_depth = torch.where(sparse > 0, sparse, 1).log()
        self.share = halve(self.valid)
        # One pixel in four is the smallest share besides zero.
        self.disparity = (-halve(self.log_depth) / self.share.clamp_min(1 / SUBPIXELS)).exp()
        clear_of_glass = halve(window_minimum(1 - glass, radius=1)).floor()
        self.around = self.log_planes(clear_of_glass + GLASS_WEIGHT)
        self.everywhere = self.log_planes(torch.ones_like(self.share))
        self.lean_off_glass = clear_of_glass + 0.01

    def log_planes(self, weight: Tensor) -> Tensor:
        return -fill_with_planes(self.disparity, weight * self.share + GAP_WEIGHT).log()

    def features(self, colour: Tensor) -> Tensor:
        """(B, INPUT_CHANNELS, H / 2, W / 2), each scaled to be of order one. ``colour`` is (B, 3, H, W) in 0..1."""
        grey_detail = high_pass(colour.mean(1, keepdim=True), factor=4) * 8
        beyond_planes = signed_log(self.log_depth - F.interpolate(self.around, scale_factor=2, mode="bilinear"))
        fine = torch.cat([self.glass * 2 - 1, self.valid, grey_detail, beyond_planes * self.valid], 1)
        # A plane's slope says which way is up, and so whether a thing stands on it.
        slopes = signed_log(2 * torch.cat(torch.gradient(self.around, dim=(2, 3)), 1))
        both = torch.cat([self.around, self.everywhere], 1)
        return torch.cat(
            [
                F.pixel_unshuffle(fine, 2),
                halve(colour) * 2 - 1,
                slopes,
                2 * both.clamp(-2, 2),
                signed_log(high_pass(both, factor=4)),
                signed_log(self.everywhere - self.around),
            ],
            dim=1,
        )
