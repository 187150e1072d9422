import torch

from depthsuite.nn.fusion import fusable, fused_kernels
from depthsuite.nn.pointwise import convolve_pixels


def test_a_fusable_function_is_compiled_only_when_asked(monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda function, **_: lambda value: ("compiled", function(value)))
    double = fusable(lambda value: 2 * value)
    with fused_kernels():
        assert double(1) == ("compiled", 2)
    assert double(1) == 2


def test_a_product_of_pixels_is_their_convolution():
    layer, features = torch.nn.Conv2d(5, 3, 1), torch.randn(2, 5, 4, 6)
    torch.testing.assert_close(convolve_pixels(layer, features.permute(0, 2, 3, 1)), layer(features))
