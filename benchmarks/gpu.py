"""What to know about a GPU, in a few minutes: whether each shortcut pays there, and the times of both methods.

Everything runs in this process, for a fixed number of rounds. On a CPU, ``--quick`` checks that the rows run.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.completion import FRAMES, example
from benchmarks.harness import BYTES_PER_GIGABYTE, Timing, Work, row
from depthsuite.batches import Batch
from depthsuite.completion.completer import Completer
from depthsuite.layered.estimator import LayerEstimator
from depthsuite.layered.network import SeeGroupNetwork
from depthsuite.nn.dinov2 import LAYOUTS, EncoderSize
from depthsuite.nn.dpt import upsample
from depthsuite.nn.enlarging import read_out
from depthsuite.nn.resizing import PATCH, Size
from depthsuite.priors import make_prior
from depthsuite.runtime.hardware import Precision, autocast, full_precision, pick_device, pick_dtype, seconds
from lightning_modules import Experiment, SeeGroup, StarryGazer

WARM_UP_ROUNDS = 3  # a CUDA graph is replayed from its third call
ROUNDS = 20
QUICK_ROUNDS = 1
SIDE = 518  # of SeeGroup's input
QUICK_SIDE = 56
CROP = (128, 160)  # of StarryGazer's training
BATCH_SIZE = 8
# The end of SeeGroup's head.
FEATURE_CELLS_PER_PATCH = 8
HIDDEN_CHANNELS = 32
OUTPUT_MAPS = 2

Timer = Callable[[Work], Timing]


def rows(options: Namespace) -> Iterator[str]:
    time = partial(_time, rounds=QUICK_ROUNDS if options.quick else ROUNDS)
    side = QUICK_SIDE if options.quick else SIDE
    encoders: list[EncoderSize] = ["small"] if options.quick else ["small", "large"]
    for encoder in encoders:
        yield from _read_out_rows(time, encoder, side)
        yield from _seegroup_rows(time, encoder, side)
    yield from _starrygazer_rows(time, batch_size=2 if options.quick else BATCH_SIZE)
    if not options.quick:
        yield _compiled_row(time)


def _time(work: Work, rounds: int) -> Timing:
    """The median time, the GPU's peak memory, and the first output."""
    device = pick_device()
    on_gpu = device.type == "cuda"
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    outputs = [work() for _ in range(min(WARM_UP_ROUNDS, rounds))]
    times = [seconds(work, device) for _ in range(rounds)]
    gigabytes = torch.cuda.max_memory_allocated() / BYTES_PER_GIGABYTE if on_gpu else 0
    return Timing(median(times), gigabytes, outputs[0])


def _difference(peer: Timing, ours: Timing) -> str:
    expected = torch.as_tensor(peer.output)
    relative = (torch.as_tensor(ours.output) - expected).abs().mean() / expected.abs().mean()
    return f"{float(relative):.0e} mean relative difference"


def _read_out_rows(time: Timer, encoder: EncoderSize, side: int) -> Iterator[str]:
    """A ratio below 1 means that ``read_out`` should take the plain form on this device."""
    device = pick_device()
    dtype = pick_dtype(device)
    channels = LAYOUTS[encoder].shared_width // 2
    cells = side // PATCH * FEATURE_CELLS_PER_PATCH
    torch.manual_seed(0)
    hidden = nn.Conv2d(channels, OUTPUT_MAPS * HIDDEN_CHANNELS, 3, padding=1, device=device)
    output = nn.Conv2d(OUTPUT_MAPS * HIDDEN_CHANNELS, OUTPUT_MAPS, 1, groups=OUTPUT_MAPS, device=device)
    features = torch.randn(1, channels, cells, cells).to(device, dtype, memory_format=torch.channels_last)
    features.requires_grad_()

    def run(form: Callable[..., Tensor], backward: bool) -> Tensor:
        with torch.set_grad_enabled(backward), autocast(device, dtype):
            maps = form(features, hidden, output, (side, side))
        if backward:
            maps.sum().backward()
        return maps.detach()

    for task, backward in (("forward", False), ("forward and backward", True)):
        plain = time(partial(run, _plain_read_out, backward))
        banded = time(partial(run, read_out, backward))
        label = f"DPT read-out, {encoder}, {side}x{side}, {task}; peer is the plain form"
        yield row(label, plain, banded, _difference(plain, banded))


def _plain_read_out(features: Tensor, hidden: nn.Conv2d, output: nn.Conv2d, size: Size) -> Tensor:
    activated = hidden(upsample(features, size)).relu()
    with full_precision(activated):
        return output(activated.float())


def _seegroup_rows(time: Timer, encoder: EncoderSize, side: int) -> Iterator[str]:
    """Random weights time as real ones do, and need no download."""
    photo, depth = example((side, side), points=side * side)
    network = SeeGroupNetwork(encoder, short_side=side)
    label = f"SeeGroup {encoder}, {side}x{side}"

    full = time(partial(LayerEstimator(network=network, precision="float32"), photo))
    mixed = time(partial(LayerEstimator(network=network), photo))
    yield row(f"{label}, inference; peer is float32", full, mixed)

    layers = torch.from_numpy(depth) * torch.tensor([1.0, 1.5, 0, 0]).view(4, 1, 1)
    batch: Batch = {"image": _as_batch(photo, 1), "layers": layers[None].to(pick_device())}
    yield _training_row(time, f"{label}, training step", SeeGroup(network, pretrained=None), batch)


def _starrygazer_rows(time: Timer, batch_size: int) -> Iterator[str]:
    completer = Completer("compact")
    for name, frame in FRAMES.items():
        whole = time(partial(completer, *example(frame.size, frame.points)))
        yield row(f"Whole completion at {name}'s size, compact", None, whole)

    prior = make_prior("compact")
    photo, _ = example(*FRAMES["NYU"])
    photos = np.stack([photo] * batch_size)
    singly = time(lambda: np.stack([prior.of_photo(one) for one in photos]))
    batched = time(partial(prior.of_photos, photos))
    label = f"Stage 1's prior on {batch_size} photos at NYU's size, compact; peer is one at a time"
    yield row(label, singly, batched, _difference(singly, batched))

    height, width = CROP
    photo, depth = example(CROP, points=height * width)
    images = _as_batch(photo, batch_size)
    truth = torch.from_numpy(depth).repeat(batch_size, 1, 1, 1).to(images.device)
    batch: Batch = {"image": images, "prior": prior(images), "depth": truth}
    label = f"StarryGazer, {batch_size} crops of {width}x{height}, training step"
    yield _training_row(time, label, StarryGazer(targets=("truth",)), batch)


def _compiled_row(time: Timer) -> str:
    photo, sparse = example(*FRAMES["NYU"])
    eager = Completer("compact")
    compiled = Completer("compact", compile=True)
    peer = time(lambda: eager(photo, sparse).depth)
    ours = time(lambda: compiled(photo, sparse).depth)
    return row("Whole completion at NYU's size, compile=True; peer is without", peer, ours, _difference(peer, ours))


def _training_row(time: Timer, label: str, module: Experiment, batch: Batch) -> str:
    """The module's own loss, clipping and optimiser, without a Trainer or a loader."""
    device = pick_device()
    module.to(device)
    optimizer = module.optimizer_factory(module.parameter_groups(), module.lr)

    def step(precision: Precision) -> None:
        optimizer.zero_grad()
        with autocast(device, pick_dtype(device, precision)):
            loss = module.loss(batch)
        loss.backward()
        nn.utils.clip_grad_norm_(module.parameters(), module.gradient_clip)
        optimizer.step()

    return row(f"{label}; peer is float32", time(partial(step, "float32")), time(partial(step, "auto")))


def _as_batch(photo: np.ndarray, count: int) -> Tensor:
    """(count, 3, H, W) copies of an (H, W, 3) photo, on the device."""
    return torch.from_numpy(photo).permute(2, 0, 1).repeat(count, 1, 1, 1).to(pick_device())
