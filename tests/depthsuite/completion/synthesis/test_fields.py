"""Random fields."""

import torch
import torch.nn.functional as F

from depthsuite.completion.synthesis.fields import smooth_field


def test_a_smooth_field_is_the_bicubic_interpolation_of_its_knots():
    torch.manual_seed(0)
    expected = F.interpolate(torch.randn(2, 1, 6, 8), (37, 53), mode="bicubic", align_corners=True)
    torch.manual_seed(0)
    with torch.autocast("cpu", torch.bfloat16):
        field = smooth_field(torch.empty(2, 1, 37, 53), wavelength=8)
    torch.testing.assert_close(field, expected)
