"""The costly end of a DPT head: 3x3 convolutions of bilinearly enlarged features."""

from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsuite.nn.dpt import upsample
from depthsuite.runtime.hardware import full_precision

# On a CPU, bands that stay in its cache are far faster than whole maps.
BAND_ROWS = 32
TRACED_BAND_ROWS = 192  # each band is traced anew, so thin ones make an export take minutes


def enlarge_and_convolve(features: Tensor, conv: nn.Conv2d, size: Sequence[int]) -> Tensor:
    """``conv(upsample(features, size))`` for a padded 3x3 ``conv``."""
    return torch.cat(list(_bands(features, conv, size)), 1).movedim(-1, 1)


def read_out(features: Tensor, hidden: nn.Conv2d, output: nn.Conv2d, size: Sequence[int]) -> Tensor:
    """``output(relu(hidden(upsample(features, size))))``, with the 1x1 ``output`` in float32."""
    # As one dense product: grouped convolutions this thin are slow.
    weight = torch.block_diag(*output.weight.flatten(1).chunk(output.groups))
    maps = []
    for band in _bands(features, hidden, size):
        with full_precision(band):
            maps.append(F.linear(band.to(torch.float32, copy=True).relu_(), weight, output.bias))
    return torch.cat(maps, 1).movedim(-1, 1)


def _bands(features: Tensor, conv: nn.Conv2d, size: Sequence[int]) -> Iterator[Tensor]:
    """The result from top to bottom, as (B, rows, W, C) bands.

    Enlarging down the columns commutes with convolving along the rows. So each of the kernel's rows
    runs on the few original rows, and one matrix product then enlarges, shifts and sums the three.
    """
    (height, width), rows = size, features.shape[2]
    blend = _row_weights(rows, height, features.device)
    kernels = [row.to(features.dtype, memory_format=torch.channels_last) for row in conv.weight.split(1, 2)]
    biases = None, conv.bias, None  # only the middle row never falls on the padding
    cpu_band = TRACED_BAND_ROWS if torch.compiler.is_compiling() else BAND_ROWS
    band, step = cpu_band if features.is_cpu else height, (rows - 1) / max(height - 1, 1)
    tops = range(0, height, band)
    sources = [slice(int(max(top - 1, 0) * step), min(int((top + band) * step) + 2, rows)) for top in tops]
    for top, source, part in zip(tops, sources, _take_rows(features, sources), strict=True):
        wide = upsample(part, (part.shape[2], width))
        convolved = [F.conv2d(wide, kernel, bias, padding=(0, 1)) for kernel, bias in zip(kernels, biases, strict=True)]
        stacked = torch.cat([values.movedim(1, -1) for values in convolved], 1).flatten(2)
        weights = _round_evenly(blend[top : top + band + 2, source], stacked.dtype)
        shifted = torch.cat([weights[:-2], weights[1:-1], weights[2:]], 1)
        yield shifted.expand(len(stacked), -1, -1).bmm(stacked).unflatten(2, (width, -1))


def _row_weights(rows: int, height: int, device: torch.device) -> Tensor:
    """The (height + 2, rows) matrix of corner-aligned interpolation, with a zero row at each end."""
    places = torch.linspace(0, rows - 1, height, device=device)
    weights = (1 - (places[:, None] - torch.arange(rows, device=device)).abs()).clamp_min(0)
    return F.pad(weights, (0, 0, 1, 1))


def _round_evenly(weights: Tensor, dtype: torch.dtype) -> Tensor:
    """In equal steps, so that each row's pair still sums to 1. Plain rounding would leave stripes in the depth."""
    step = torch.finfo(dtype).eps / 2
    return ((weights / step).round() * step).to(dtype)


def _take_rows(features: Tensor, sources: list[slice]) -> list[Tensor]:
    if not features.requires_grad or len(sources) == 1:
        return [features[:, :, source] for source in sources]
    # Each slice would send back a gradient of the whole map's size; one gather sends back one.
    rows = [torch.arange(source.start, source.stop, device=features.device) for source in sources]
    parts = features.movedim(1, -1).index_select(1, torch.cat(rows)).split([len(part) for part in rows], 1)
    return [part.movedim(-1, 1) for part in parts]
