"""What a depth sensor and a glass detector get wrong.

Maps are (B, 1, H, W). A range is drawn from afresh for each image, and lengths are in pixels. A threshold applies
to a random field of about unit variance.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from depthsuite.batches import Batch
from depthsuite.completion.synthesis.fields import chance, log_uniform, patchy_field, smooth_field, uniform
from depthsuite.completion.synthesis.filters import gaussian_blur, misalign_edges, warp
from depthsuite.runtime.specs import Configurable

# The sensor.
READS_GLASS_THRESHOLD_RANGE = (-0.5, 3)
MISSING_THRESHOLD_RANGE = (-1.3, 2)
BENT_THRESHOLD_RANGE = (-1.5, 1.5)
BENDING_RANGE = (0, 4)
BENT_SHARE_RANGE = (-0.4, 0.6)  # of the way from what lies behind to the glass; below 0 is farther still
SHADOW_THRESHOLD_RANGE = (-1, 2)  # for the gap beside an outline, where a stereo camera finds no match
MISALIGNMENT_RANGE = (0, 1)
FATTENING_THRESHOLD_RANGE = (0, 4)
NOISE_RANGE = (0.0005, 0.006)  # in log depth

# The detector.
OUTLINE_BLUR_RANGE = (0.7, 2.5)
OUTLINE_LEVEL_RANGE = (0.25, 0.72)  # where the blurred mask is cut; below a half it grows
OUTLINE_WOBBLE = 0.12
PATCH_THRESHOLD_RANGE = (0.8, 2)
PATCH_CHANCE = 0.3  # for missed patches, and again for false ones


@dataclass
class GlassFaults(Configurable):
    """A reading on glass is missing, of the glass itself, of what lies behind it, or bent by refraction.

    Args:
        see_through: The share of frames in which every reading on glass is of what lies behind it.
            The others mix all four.
        rough_mask: The share of frames whose mask has a detector's errors.
    """

    see_through: float = 0.3
    rough_mask: float = 0.7

    def readings(self, batch: Batch) -> Tensor:
        """A dense sensor's depth, from the batch's ``depth``, ``behind``, ``glass`` and ``objects``."""
        front, behind, glass = batch["depth"], batch["behind"], batch["glass"]
        mixed = ~chance(front, self.see_through)

        def patches(threshold_range: tuple[float, float]) -> Tensor:
            return mixed & (patchy_field(front, batch, wavelength=8) > uniform(front, *threshold_range))

        refracted = warp(behind, pixels=uniform(front, *BENDING_RANGE))
        share = uniform(front, *BENT_SHARE_RANGE) + 0.2 * smooth_field(front, wavelength=6)
        bent = refracted * (front / refracted.clamp_min(1e-6)).clamp(0.7, 1) ** share
        on_glass = torch.where(patches(BENT_THRESHOLD_RANGE), bent, behind)
        on_glass = torch.where(patches(READS_GLASS_THRESHOLD_RANGE), front, on_glass)
        on_glass = torch.where(patches(MISSING_THRESHOLD_RANGE), 0, on_glass)

        depth = misalign_edges(torch.where(glass, on_glass, front), MISALIGNMENT_RANGE, FATTENING_THRESHOLD_RANGE)
        beside_outline = (warp(glass.float(), pixels=uniform(front, *BENDING_RANGE)) > 0) != glass
        depth = torch.where(beside_outline & patches(SHADOW_THRESHOLD_RANGE), 0, depth)
        return depth * (log_uniform(front, *NOISE_RANGE) * smooth_field(front, wavelength=3)).exp()

    def mask(self, glass: Tensor) -> Tensor:
        """The bool mask with a soft, shifted outline, and with patches missed and added."""

        def patches() -> Tensor:
            field = smooth_field(glass, wavelength=24)
            return chance(glass, PATCH_CHANCE) & (field > uniform(glass, *PATCH_THRESHOLD_RANGE))

        soft = gaussian_blur(glass.float(), uniform(glass, *OUTLINE_BLUR_RANGE), radius=4)
        level = uniform(glass, *OUTLINE_LEVEL_RANGE) + OUTLINE_WOBBLE * smooth_field(glass, wavelength=12)
        rough = (soft > level.clamp(0.05, 0.95)) & ~patches() | patches()
        return torch.where(chance(glass, self.rough_mask), rough, glass)
