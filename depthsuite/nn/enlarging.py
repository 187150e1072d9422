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
    """``conv(upsample(features, size))`` for (B, C, h, w) features and a padded 3x3 ``conv``."""
    return torch.cat(list(_bands(features, conv, size)), 1).movedim(-1, 1)


def read_out(features: Tensor, hidden: nn.Conv2d, output: nn.Conv2d, size: Sequence[int]) -> Tensor:
    """``output(relu(hidden(upsample(features, size))))``, with the 1x1 ``output`` in float32."""
    # As one dense product: grouped convolutions this thin are slow.
    weight = torch.block_diag(*output.weight.flatten(1).chunk(output.groups))
    maps = []
    for band in _bands(features, hidden, size):
        with full_precision(band):
            activated = band.to(torch.float32, copy=True).relu_()
            maps.append(F.linear(activated, weight, output.bias))
    return torch.cat(maps, 1).movedim(-1, 1)


def _bands(features: Tensor, conv: nn.Conv2d, size: Sequence[int]) -> Iterator[Tensor]:
    """``conv(upsample(features, size))`` from top to bottom, as (B, rows, W, C) bands.

    Enlarging down the columns commutes with convolving along the rows. So each of the kernel's rows
    runs on the few original rows, and one matrix product then enlarges, shifts and sums the three.
    """
    height, width = size
    source_height = features.shape[2]
    row_weights = _row_weights(source_height, height, features.device)
    kernel_rows = [row.to(features.dtype, memory_format=torch.channels_last) for row in conv.weight.split(1, 2)]
    biases = None, conv.bias, None  # only the middle row never falls on the padding

    band_height = _band_height(features, height)
    tops = range(0, height, band_height)
    sources = [_source_rows(top, top + band_height, source_height, height) for top in tops]
    for top, source, rows in zip(tops, sources, _take_rows(features, sources), strict=True):
        widened = upsample(rows, (rows.shape[2], width))
        convolved = [
            F.conv2d(widened, kernel_row, bias, padding=(0, 1))
            for kernel_row, bias in zip(kernel_rows, biases, strict=True)
        ]
        stacked = torch.cat([values.movedim(1, -1) for values in convolved], 1).flatten(2)  # (B, 3 * rows, W * C)

        # The kernel also reads one row above the band and one below it.
        weights = _round_evenly(row_weights[top : top + band_height + 2, source], stacked.dtype)
        above, level, below = weights[:-2], weights[1:-1], weights[2:]
        enlarge_and_sum = torch.cat([above, level, below], 1).expand(len(stacked), -1, -1)
        yield enlarge_and_sum.bmm(stacked).unflatten(2, (width, -1))


def _band_height(features: Tensor, height: int) -> int:
    if not features.is_cpu:
        return height
    return TRACED_BAND_ROWS if torch.compiler.is_compiling() else BAND_ROWS


def _source_rows(top: int, bottom: int, source_height: int, height: int) -> slice:
    """The original rows that the enlarged rows ``top - 1`` to ``bottom`` are interpolated from."""
    step = (source_height - 1) / max(height - 1, 1)
    first = int(max(top - 1, 0) * step)
    last = int(bottom * step) + 1
    return slice(first, min(last + 1, source_height))


def _row_weights(source_height: int, height: int, device: torch.device) -> Tensor:
    """The (height + 2, source_height) matrix of corner-aligned interpolation, with a zero row at each end."""
    positions = torch.linspace(0, source_height - 1, height, device=device)
    distances = (positions[:, None] - torch.arange(source_height, device=device)).abs()
    return F.pad((1 - distances).clamp_min(0), (0, 0, 1, 1))


def _round_evenly(weights: Tensor, dtype: torch.dtype) -> Tensor:
    """Round to ``dtype`` in equal steps, so that the two weights in each row still sum to 1.

    Plain rounding would leave stripes in the depth.
    """
    step = torch.finfo(dtype).eps / 2
    return ((weights / step).round() * step).to(dtype)


def _take_rows(features: Tensor, sources: list[slice]) -> list[Tensor]:
    """``features[:, :, source]`` for each source."""
    if not features.requires_grad or len(sources) == 1:
        return [features[:, :, source] for source in sources]
    # Each slice would send back a gradient of the whole map's size; one gather sends back one.
    indices = [torch.arange(source.start, source.stop, device=features.device) for source in sources]
    gathered = features.movedim(1, -1).index_select(1, torch.cat(indices))
    parts = gathered.split([len(rows) for rows in indices], 1)
    return [part.movedim(-1, 1) for part in parts]
